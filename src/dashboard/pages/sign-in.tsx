import type { ReactNode } from "react";
import { Link } from "wouter";
import { operator, setSession } from "../api.ts";
import icon from "../icon.svg";
import { Field, Form } from "../ui/forms.tsx";

export function SignIn(): ReactNode {
  return (
    <main className="sign-in">
      <title>Sign in · Pullwright</title>
      <img src={icon} alt="" width={36} height={36} />
      <h1>Sign in to Pullwright</h1>
      <Form submit="Sign in" onSubmit={({ token = "" }) => operator.signIn(token).then(setSession)}>
        <Field
          title="Token"
          name="token"
          type="password"
          autoComplete="current-password"
          placeholder="pw_…"
          required
          autoFocus
        />
      </Form>
      <p className="muted">No token yet? Make one where the server runs:</p>
      <code>pullwright tokens create me --role admin</code>
      <Link href="/reference">API reference</Link>
    </main>
  );
}
