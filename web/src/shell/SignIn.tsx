import { useState } from "react";
import { signIn, useSession } from "../api/session";
import { Button, Field, Input } from "../ui";
import logo from "./logo.svg";

export function SignIn() {
  const [key, setKey] = useState("");
  const { refused } = useSession();
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(event) => (event.preventDefault(), signIn(key.trim()))}
      >
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to Depute</h1>
        <Field
          label="Key"
          hint="The server prints a sign-in link when it first starts. Open it, or paste a key here."
          error={refused && "That key was not accepted. It may be mistyped or revoked."}
        >
          <Input
            type="password"
            required
            autoFocus
            value={key}
            onChange={(e) => setKey(e.target.value)}
          />
        </Field>
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
