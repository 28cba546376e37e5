// One of each kind that the example lacks. The forge and the sandbox wrap built-ins.
import { GitHub } from "../../src/forge/github.ts";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";

export default () => ({
  providers: {
    canned: {
      settings: ({ modelId }) => ({ model: modelId }),
      render: () => ({}),
      send: async (_endpoint, { model }) => ({ text: `echo ${model} > by`, reasoning: "", stop: "end", calls: [] }),
    },
  },
  agents: {
    "one-shot": (model, [bash]) => ({
      async catchUp() {},
      async work({ sandbox, signal, log }) {
        const { reply } = await model.complete({ messages: [] }, signal);
        await bash.run({ command: reply.text }, { sandbox, signal });
        const claim = { summary: "Done.", gaveUp: false };
        await log.append({ type: "model.reply", data: reply }, { type: "agent.finished", data: claim });
        return claim;
      },
    }),
  },
  forges: {
    house: (...given) =>
      new (class extends GitHub {
        openPullRequest(repo, draft) {
          return super.openPullRequest(repo, { ...draft, title: `[house] ${draft.title}` });
        }
      })(...given),
  },
  sandboxes: {
    wrapped: async (_config, home) => Object.assign(await BubblewrapBackend.open(home), { kind: "wrapped" }),
  },
});
