# When CI fails on main, reproduces the failure and opens a pull request that mends it. Needs the forge's webhook.
automations:
  fix-main:
    repos: [acme/api]
    on:
      ciFailed: { branches: [main] }
    task: Make the build pass again. Mend the cause, and leave the tests as strict as they are.
    limits: { costUsd: 2 }
    budget: { dailyUsd: 10 }
