# A browser for the agent. The image needs Chromium and: npm install -g @playwright/mcp
agent:
  mcp:
    browser:
      command: playwright-mcp
      # Chromium's own sandbox cannot start inside ours. Files go to /tmp, to stay out of the change.
      args: [--headless, --isolated, --no-sandbox, --executable-path, /usr/bin/chromium, --output-dir, /tmp/browser]
      tools: [browser_navigate, browser_snapshot, browser_click, browser_type, browser_take_screenshot]
