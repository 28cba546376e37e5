# Every Monday, updates the dependencies within their ranges. A model is called only if that breaks the tests.
automations:
  weekly-deps:
    repos: [acme/*, "!acme/legacy"]
    on:
      schedule: { cron: "0 3 * * 1", timezone: Europe/Berlin }
    # npm exits 1 when something is outdated. The agent gets its table.
    if: "! npm outdated"
    task: Update the dependencies.
    steps:
      - run: npm update --save
      - agent: The update broke the tests. Adapt our code to the new versions, and do not go back to the old ones.
        when: gate-failed
    budget: { monthlyUsd: 20 }
