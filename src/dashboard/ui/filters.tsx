import { Search } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { label } from "../format.ts";

interface FilterProps {
  name: string;
  value: string | undefined;
  onChange(value: string): void;
}

export function SearchBox({ name, value = "", onChange, autoFocus }: FilterProps & { autoFocus?: boolean }): ReactNode {
  const [draft, setDraft] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string): void => {
    setDraft(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => onChange(text), 150);
  };
  return (
    <div className="search">
      <Search aria-hidden />
      <input
        type="search"
        aria-label={name}
        placeholder={name}
        maxLength={200}
        // biome-ignore lint/a11y/noAutofocus: for the page that is nothing but a search
        autoFocus={autoFocus}
        value={draft ?? value}
        onChange={(event) => type(event.target.value)}
        onBlur={() => setDraft(undefined)}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

export function Choice({
  name,
  value = "",
  onChange,
  options,
  show,
}: FilterProps & { options: readonly string[]; show?(option: string): string }): ReactNode {
  return (
    <select aria-label={name} value={value} onChange={(event) => onChange(event.target.value)}>
      <option value="">{name}</option>
      {optionsOf([...new Set([...options, value])].filter(Boolean), show)}
    </select>
  );
}

export function Segments({
  name,
  value = "",
  onChange,
  options,
}: FilterProps & { options: [string, string][] }): ReactNode {
  return (
    <fieldset className="segments" aria-label={name}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function optionsOf(options: string[], show = label): ReactNode {
  return options.map((option) => (
    <option key={option} value={option}>
      {show(option)}
    </option>
  ));
}
