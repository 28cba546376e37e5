# One change across many repositories. It has no "on", so it runs only when asked:
#   pullwright automations run buffer-from --first 3    a trial; read each with "pullwright jobs diff"
#   pullwright automations run buffer-from              the rest
#   pullwright automations status buffer-from
#   pullwright automations approve buffer-from          opens the pull requests
automations:
  buffer-from:
    repos: [acme/*, "!acme/legacy"]
    # Repositories that do not use the old call cost nothing, and the agent is told where the others do.
    if: git grep -n "new Buffer("
    task: Replace the deprecated "new Buffer()" by Buffer.from() or Buffer.alloc(), whichever keeps the behaviour.
    gate:
      checks:
        # Green tests do not show that the migration is complete. This does.
        - { name: migrated, run: '! git grep -n "new Buffer("' }
    approval: always
    budget: { monthlyUsd: 100 }
