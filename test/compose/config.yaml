model: scripted/fixer
providers:
  scripted: { protocol: openai-completions, baseUrl: "http://counterparts:8080/v1" }
defaults:
  sandbox: { image: "stand-in:base" }
