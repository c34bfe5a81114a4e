import { ArrowUp } from "lucide-react";
import { freeId } from "../editor/edits";
import { asData, asList, asText, setIn } from "../lib/data";
import { Button, Field, IconButton, Input } from "../ui";
import { problemsAbout, useField, useForm, worded } from "./form";
import { Item, Section } from "./parts";
import { TemplateField } from "./TemplateField";

export function Branches({ name }: { name: string }) {
  const { value, set } = useField(name);
  const { problems } = useForm();
  const branches = asList(value).map(asData);
  const add = () =>
    set([
      ...branches,
      {
        name: freeId(
          "branch",
          branches.map((branch) => asText(branch.name)),
        ),
      },
    ]);
  return (
    <Section
      title="Branches"
      hint="Link each one from its + on the card. With none true, the flow takes Else."
    >
      {branches.map((branch, n) => {
        const raise = () => set(branches.toSpliced(n - 1, 2, branch, branches[n - 1]!));
        const faults = problemsAbout(problems, name, n);
        const about = (key: string) => {
          const found = faults.filter(({ message }) => message.includes(`.${key}"`));
          return found.length && !branch[key] ? "Required." : worded(found);
        };
        return (
          <Item
            key={n}
            title={`Branch #${n + 1}`}
            onRemove={() => set(branches.toSpliced(n, 1))}
            tools={n > 0 && <IconButton small icon={ArrowUp} label="Move up" onClick={raise} />}
          >
            <Field
              label="Name"
              error={about("name") || worded(problemsAbout(problems, name, asText(branch.name)))}
            >
              <Input
                className="mono"
                value={asText(branch.name)}
                onChange={({ target }) => set(setIn(branches, [n, "name"], target.value))}
              />
            </Field>
            <TemplateField
              label="If"
              placeholder="{{ input.amount < 500 }}"
              error={about("if")}
              value={asText(branch.if)}
              onChange={(text) => set(setIn(branches, [n, "if"], text))}
            />
          </Item>
        );
      })}
      <Button className="add" onClick={add}>
        + Add branch
      </Button>
    </Section>
  );
}
