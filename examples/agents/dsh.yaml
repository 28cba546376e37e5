# DeepSeek Harness as the agent, for a model that speaks openai-completions.
# The image needs a release of @deepseek-ai/dsh that has the acp profile. Untested, since none could be installed.
agent:
  acp:
    command: bash
    args:
      - -c
      - |
        export DSH_HOME=~/.dsh DSH_TELEMETRY_DISABLED=1
        mkdir -p "$DSH_HOME"
        cat > "$DSH_HOME/settings.yaml" <<END
        llm-pi-ai:
          providers:
            pullwright: { api: openai-completions, baseURL: "$PULLWRIGHT_MODEL_URL", apiKeyEnv: OPENAI_API_KEY, models: [{ id: job }] }
        agent-default-model: { provider: pullwright, model: job }
        END
        exec dsh --profile acp
    # Its requests for permission name no kind.
    allow: [read, search, think, edit, delete, move, execute, other]
