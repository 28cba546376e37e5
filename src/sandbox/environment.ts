import type { Image } from "./backend.ts";
import type { Trust } from "./egress/trust.ts";
import { PROXY_PORT } from "./guest/protocol.ts";
import { HOME, STATE } from "./layout.ts";

export const CA_BUNDLE = `${STATE}/ca.pem`;
export const KEY_STORE = `${STATE}/ca.jks`;

const PROXY = `http://127.0.0.1:${PROXY_PORT}`;
const NO_PROXY = "localhost,127.0.0.1,::1";
const JAVA_OPTIONS = [
  ...["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`),
  `-Duser.home=${HOME}`,
  // Maven 3.9, and from 3.10 on, heed the proxy only when told to.
  "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true",
  `-Djavax.net.ssl.trustStore=${KEY_STORE} -Djavax.net.ssl.trustStoreType=JKS`,
].join(" ");
const CA_VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"];

/** Built from nothing: no variable of the worker's is passed on. */
export function sandboxEnvironment(image: Image, trust: Trust): Record<string, string> {
  const ownTools = [".venv", ".local", ".toolchains", "go", ".cargo"].map((folder) => `${HOME}/${folder}/bin`);
  return {
    ...image.env,
    PATH: [...ownTools, image.env.PATH ?? "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"].join(":"),
    HOME,
    USER: "agent",
    LANG: "C.UTF-8",
    CI: "true",
    // Nobody is there to answer a prompt or leave a pager.
    TERM: "dumb",
    PAGER: "cat",
    GIT_PAGER: "cat",
    GIT_EDITOR: "true",
    GIT_TERMINAL_PROMPT: "0",
    DEBIAN_FRONTEND: "noninteractive",
    GOPATH: `${HOME}/go`,
    CARGO_HOME: `${HOME}/.cargo`,
    npm_config_prefix: `${HOME}/.local`,
    npm_config_update_notifier: "false",
    npm_config_audit: "false",
    npm_config_fund: "false",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
    PIP_BREAK_SYSTEM_PACKAGES: "1",
    HTTP_PROXY: PROXY,
    HTTPS_PROXY: PROXY,
    http_proxy: PROXY,
    https_proxy: PROXY,
    NO_PROXY,
    no_proxy: NO_PROXY,
    YARN_HTTP_PROXY: PROXY,
    YARN_HTTPS_PROXY: PROXY,
    MAVEN_OPTS: JAVA_OPTIONS,
    GRADLE_OPTS: JAVA_OPTIONS,
    CARGO_HTTP_CAINFO: CA_BUNDLE,
    ...Object.fromEntries(CA_VARIABLES.map((name) => [name, CA_BUNDLE])),
    ...(trust.isSpecial && { NODE_EXTRA_CA_CERTS: CA_BUNDLE }),
  };
}
