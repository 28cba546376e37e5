import { useMutation } from "@tanstack/react-query";
import {
  BookOpen,
  CalendarClock,
  Gauge,
  List,
  LogOut,
  Moon,
  Search,
  Settings,
  Sun,
  SunMoon,
  Webhook,
} from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Principal } from "../client/client.ts";
import { LIVE_MS, operator, setSession, useMay, useOverview } from "./api.ts";
import icon from "./icon.svg";

const THEMES = { system: [SunMoon, "light"], light: [Sun, "dark"], dark: [Moon, "system"] } as const;

export function Shell({ principal, children }: { principal: Principal; children: ReactNode }): ReactNode {
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const signOut = useMutation({ mutationFn: () => operator.signOut(), onSuccess: () => setSession(null) });
  const links = [
    ["/", "Overview", Gauge, true],
    ["/jobs", "Jobs", List, true],
    ["/search", "Search", Search, true],
    ["/automations", "Automations", CalendarClock, true],
    ["/deliveries", "Deliveries", Webhook, useMay("read", true)],
    ["/settings", "Settings", Settings, useMay("admin")],
    ["/reference", "API", BookOpen, true],
  ] as const;
  const waiting = useOverview(1, 4 * LIVE_MS).data?.awaitingApproval.count ?? 0;
  useShortcuts();
  // Before the page's own effects, which may scroll to what was linked.
  useLayoutEffect(() => {
    // On a phone the links are a row that scrolls.
    const link = document.querySelector<HTMLElement>(".sidebar [aria-current]");
    link?.parentElement?.scrollTo(link.offsetLeft - innerWidth / 3, 0);
    if (path) scrollTo(0, 0);
    // The link that led here may be gone, and with it the keyboard's place.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <div className="shell">
      <button type="button" className="skip button" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="sidebar">
        <Link href="/" className="brand">
          <img src={icon} alt="" width={20} height={20} /> Pullwright
        </Link>
        <nav aria-label="Main">
          {links.map(
            ([href, name, Icon, isShown]) =>
              isShown && (
                <Link key={href} href={href} aria-current={`/${path.split("/")[1]}` === href ? "page" : undefined}>
                  <Icon aria-hidden /> {name}
                  {href === "/" && waiting > 0 && (
                    <span className="badge warn" title="Waiting for approval">
                      {waiting}
                    </span>
                  )}
                </Link>
              ),
          )}
        </nav>
        <div className="account">
          <span className="clip">
            {principal.name} {principal.name !== principal.role && <span className="muted">{principal.role}</span>}
          </span>
          <ThemeButton />
          <button
            type="button"
            className="button quiet"
            aria-label="Sign out"
            title="Sign out"
            onClick={() => signOut.mutate()}
          >
            <LogOut aria-hidden />
          </button>
        </div>
      </header>
      <main className="page" ref={main} tabIndex={-1}>
        {children}
      </main>
    </div>
  );
}

function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme as keyof typeof THEMES);
  const [Icon, next] = THEMES[theme] ?? THEMES.system;
  const change = (): void => {
    document.documentElement.dataset.theme = next;
    localStorage.setItem("theme", next);
    setTheme(next);
  };
  return (
    <button
      type="button"
      className="button quiet"
      aria-label={`Theme: ${theme}`}
      title={`Theme: ${theme}`}
      onClick={change}
    >
      <Icon aria-hidden />
    </button>
  );
}

/** "/" goes to the page's search, the down arrow from there to its rows, and j and k move through them. */
function useShortcuts(): void {
  const [, navigate] = useLocation();
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement;
      if (event.key === "ArrowDown" && target.matches("[type=search]"))
        document.querySelector<HTMLElement>("[data-row]")?.focus();
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog")) return;
      if (event.key === "/") {
        event.preventDefault();
        const search = document.querySelector<HTMLElement>("[type=search]");
        search ? search.focus() : navigate("/search");
      } else if (event.key === "j" || event.key === "k") {
        const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
        rows[Math.max(0, rows.indexOf(target) + (event.key === "j" ? 1 : -1))]?.focus();
      }
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [navigate]);
}
