# opencode as the agent, for a model that speaks openai-completions. The image needs: npm install -g opencode-ai
agent:
  acp:
    command: opencode
    args: [acp, --pure]
    env:
      OPENCODE_DISABLE_AUTOUPDATE: 1
      OPENCODE_DISABLE_MODELS_FETCH: 1
      OPENCODE_DISABLE_LSP_DOWNLOAD: 1
      OPENCODE_DISABLE_DEFAULT_PLUGINS: 1
      # The worker puts the job's model in every request, so the name here does not matter.
      OPENCODE_CONFIG_CONTENT: >-
        {
          "model": "pullwright/job",
          "permission": { "bash": "ask", "edit": "ask", "webfetch": "ask" },
          "provider": {
            "pullwright": {
              "npm": "@ai-sdk/openai-compatible",
              "options": { "baseURL": "{env:PULLWRIGHT_MODEL_URL}", "apiKey": "none" },
              "models": { "job": {} }
            }
          }
        }
