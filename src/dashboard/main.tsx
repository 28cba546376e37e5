import { QueryClientProvider, useQuery } from "@tanstack/react-query";
import { Component, lazy, type ReactNode, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { Link, Route, Router, Switch } from "wouter";
import { config } from "zod/v4/core";
import { PREFIX, queries, SESSION } from "./api.ts";
import { SignIn } from "./pages/sign-in.tsx";
import { Shell } from "./shell.tsx";
import { Empty, Loaded, PageHead } from "./ui/page.tsx";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/job.css";

const page = (load: () => Promise<{ default: () => ReactNode }>): ReturnType<typeof lazy<() => ReactNode>> =>
  lazy(load);
const Reference = page(() => import("./pages/reference.tsx"));
const PAGES = {
  "/": page(() => import("./pages/overview.tsx")),
  "/jobs": page(() => import("./pages/jobs.tsx")),
  "/jobs/new": page(() => import("./pages/new-job.tsx")),
  "/jobs/:id/:tab?": page(() => import("./job/job.tsx")),
  "/search": page(() => import("./pages/search.tsx")),
  "/automations": page(() => import("./pages/automations.tsx")),
  "/automations/:name": page(() => import("./pages/automation.tsx")),
  "/deliveries": page(() => import("./pages/deliveries.tsx")),
  "/settings/:tab?": page(() => import("./pages/settings.tsx")),
  "/reference": Reference,
};

function App(): ReactNode {
  const session = useQuery({ ...SESSION, enabled: (query) => query.state.data !== null });
  if (session.data === null) {
    return (
      <Switch>
        <Route path="/reference">
          <main className="page">
            <Reference />
          </main>
        </Route>
        <Route component={SignIn} />
      </Switch>
    );
  }
  if (!session.data) return session.error && <Loaded query={session}>{() => null}</Loaded>;
  return (
    <Shell principal={session.data}>
      <Suspense>
        <Switch>
          {Object.entries(PAGES).map(([path, Page]) => (
            <Route key={path} path={path} component={Page} />
          ))}
          <Route>
            <PageHead title="Not found" />
            <Empty title="There is no such page">
              <Link href="/">Go to the overview</Link>
            </Empty>
          </Route>
        </Switch>
      </Suspense>
    </Shell>
  );
}

/** After an upgrade, a page that is still open asks for files that are gone. */
class Rescue extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};
  static getDerivedStateFromError = (error: Error): object => ({ error });

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Empty title="This page could not be shown">
        {this.state.error.message} <a href={location.href}>Load it again</a>
      </Empty>
    );
  }
}

// Zod would try `new Function`, which our content security policy forbids and reports.
config({ jitless: true });
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
// The base is relative, and would otherwise move with each navigation.
document.querySelector("base")?.setAttribute("href", `${PREFIX}/`);
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={PREFIX}>
      <Rescue>
        <Suspense>
          <App />
        </Suspense>
      </Rescue>
    </Router>
  </QueryClientProvider>,
);
