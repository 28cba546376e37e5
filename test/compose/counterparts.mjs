import { execSync, spawn } from "node:child_process";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

execSync(`git init -q -b main /work && cd /work
  echo 'echo $(($1 - $2))' > sum.sh
  echo '[ "$(sh sum.sh 2 3)" = 5 ]' > check.sh
  echo 'test: sh check.sh' > .pullwright.yaml
  git add -A && git -c user.name=Test -c user.email=test@example.test commit -qm First
  git clone -q --bare . /repos/sum.git`);
spawn("git", ["daemon", "--base-path=/repos", "--export-all", "--enable=receive-pack"], { stdio: "inherit" });

const command = "sed -i 's/ - / + /' sum.sh";
const FIX = { index: 0, id: "fix", function: { name: "bash", arguments: JSON.stringify({ command }) } };

createServer(async (request, response) => {
  const isFixed = (await json(request)).messages.some(({ role }) => role === "tool");
  const choice = isFixed
    ? { delta: { content: "Add the two numbers" }, finish_reason: "stop" }
    : { delta: { tool_calls: [FIX] }, finish_reason: "tool_calls" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
}).listen(8080);
