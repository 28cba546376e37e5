import "./no-eval.ts";
import { QueryClientProvider, useQuery } from "@tanstack/react-query";
import { Component, type ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { Link, Route, Router, Switch } from "wouter";
import { PREFIX, queries, SESSION } from "./api.ts";
import { JobPage } from "./job/job.tsx";
import { AutomationPage } from "./pages/automation.tsx";
import { Automations } from "./pages/automations.tsx";
import { Deliveries } from "./pages/deliveries.tsx";
import { Jobs } from "./pages/jobs.tsx";
import { NewJob } from "./pages/new-job.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { Reference } from "./pages/reference.tsx";
import { Search } from "./pages/search.tsx";
import { SettingsPage } from "./pages/settings.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Shell } from "./shell.tsx";
import { Empty, Loaded, PageHead } from "./ui/page.tsx";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/job.css";

const PAGES = {
  "/": OverviewPage,
  "/jobs": Jobs,
  "/jobs/new": NewJob,
  "/jobs/:id/:tab?": JobPage,
  "/search": Search,
  "/automations": Automations,
  "/automations/:name": AutomationPage,
  "/deliveries": Deliveries,
  "/settings/:tab?": SettingsPage,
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

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
// The base is relative, and would otherwise move with each navigation.
document.querySelector("base")?.setAttribute("href", `${PREFIX}/`);
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={PREFIX}>
      <Rescue>
        <App />
      </Rescue>
    </Router>
  </QueryClientProvider>,
);
