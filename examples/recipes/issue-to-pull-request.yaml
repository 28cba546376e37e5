# Label an issue "pullwright", or comment "/pullwright", and get a pull request that closes it. Needs the forge's webhook.
# Without one: pullwright automations run fix-issues --repo acme/api --issue 12
automations:
  fix-issues:
    repos: [acme/*]
    on: { label: pullwright, command: /pullwright }
    task: Resolve this issue, and add a test that fails without your change.
    budget: { dailyUsd: 25, monthlyUsd: 200 }
