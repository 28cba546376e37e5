import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { parse } from "yaml";
import { optionsOf } from "./filters.tsx";
import { Problem } from "./page.tsx";

/** A form's fields by name, without the empty ones. */
export type Values = Record<string, string | undefined>;

interface FormProps {
  submit: string;
  isDangerous?: boolean;
  onSubmit(values: Values): Promise<unknown>;
  onCancel?(): void;
  children?: ReactNode;
}

export function Form({ submit, isDangerous, onSubmit, onCancel, children }: FormProps): ReactNode {
  const { mutate, error, isPending } = useMutation({ mutationFn: onSubmit });
  const form = useRef<HTMLFormElement>(null);
  useEffect(
    () => void (error && form.current?.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" })),
    [error],
  );
  return (
    <form
      ref={form}
      className="form"
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) =>
        key === "Enter" && (ctrlKey || metaKey) && !isPending && currentTarget.requestSubmit()
      }
      onSubmit={(event) => {
        event.preventDefault();
        const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
        mutate(Object.fromEntries(entries.filter(([, value]) => value)));
      }}
    >
      {children}
      <Problem error={error} />
      <div className="actions">
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Close
          </button>
        )}
        <button type="submit" className={`button ${isDangerous ? "danger" : "primary"}`} disabled={isPending}>
          {submit}
        </button>
      </div>
    </form>
  );
}

type FieldProps = ComponentProps<"input"> & { title: string; hint?: ReactNode; rows?: number; options?: string[] };

export function Field({ title, hint, rows, options, ...props }: FieldProps): ReactNode {
  const id = useId();
  const shared = { ...(props as object), id, "aria-describedby": hint ? `${id}-hint` : undefined };
  let control = <input autoComplete="off" autoCapitalize="off" spellCheck={false} {...shared} />;
  if (rows) control = <textarea rows={rows} {...shared} />;
  if (options) control = <select {...shared}>{optionsOf(options)}</select>;
  return (
    <div className={props.type === "checkbox" ? "field tick" : "field"}>
      <label htmlFor={id}>{title}</label>
      {control}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** For the job fields that have no control of their own. */
export function MoreFields({ defaultValue }: { defaultValue?: string }): ReactNode {
  const example = "limits: { costUsd: 2 }\ngate: { repairRounds: 1 }";
  return (
    <Field
      title="More fields"
      name="more"
      rows={4}
      className="mono"
      placeholder={example}
      defaultValue={defaultValue}
      hint="YAML, as in a job file."
    />
  );
}

export function moreFields({ more }: Values): object {
  const fields: unknown = more ? parse(more) : {};
  if (fields?.constructor !== Object)
    throw new Error("More fields: write them as YAML keys, such as limits: { steps: 50 }.");
  return fields as object;
}

export const listOf = (text: string | undefined): string[] | undefined =>
  text?.match(/(?:\{[^}]*\}|[^\s,])+/g) ?? undefined;

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ReactNode;
}): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** A button that opens a form in a dialog, which closes once the form has succeeded. */
export function FormButton(props: FormProps & { name: string; title: string; isPrimary?: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" className={props.isPrimary ? "button primary" : "button"} onClick={() => setOpen(true)}>
        {props.name}
      </button>
      {isOpen && (
        <Dialog title={props.title} onClose={close}>
          <Form {...props} onCancel={close} onSubmit={(values) => props.onSubmit(values).then(close)} />
        </Dialog>
      )}
    </>
  );
}
