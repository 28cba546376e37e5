import Anser from "anser";
import { type ReactNode, useMemo } from "react";

/** A command's output with its colours. Escape codes only ever become class names. */
export function Terminal({ text }: { text: string }): ReactNode {
  const parts = useMemo(() => {
    // A progress bar rewrites its line, and only its last state is worth reading.
    const lines = text
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => line.slice(line.lastIndexOf("\r") + 1));
    return Anser.ansiToJson(lines.join("\n"), { use_classes: true, remove_empty: true }).map(
      ({ content, fg, decorations }, key) => ({
        key,
        content,
        className: [fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`)].join(" "),
      }),
    );
  }, [text]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which the keyboard must be able to do
    <pre className="terminal" tabIndex={0}>
      {parts.map(({ key, content, className }) => (
        <span key={key} className={className}>
          {content}
        </span>
      ))}
      {parts.length === 0 && <span className="muted">No output</span>}
    </pre>
  );
}

export function Marked({ text, words }: { text: string; words: string[] }): ReactNode {
  if (words.length === 0) return text;
  // Words hold only letters and digits. The matches are the odd parts.
  const parts = text.split(new RegExp(`(${words.join("|")})`, "giu")).map((part, key) => ({ part, key }));
  return parts.map(({ part, key }) => (key % 2 ? <mark key={key}>{part}</mark> : part));
}
