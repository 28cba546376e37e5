# A git remote and a scripted model, for the stack to work with.
services:
  counterparts:
    image: stand-in:base
    init: true
    volumes: ["./test/compose/counterparts.mjs:/counterparts.mjs:ro"]
    command: [node, /counterparts.mjs]
