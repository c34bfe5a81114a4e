import { useState } from "react";
import { type Schemas } from "../api/client";
import { Dialog, Field, Options, Select } from "../ui";
import { Diff, type Sides } from "./Diff";

type Version = Schemas["Published"];
type Props = { id: string; versions: Version[]; initial: Sides; onClose: () => void };

export function Comparison({ id, versions, initial, onClose }: Props) {
  const [sides, setSides] = useState(initial);
  return (
    <Dialog wide title="Compare versions" onClose={onClose}>
      <div className="versions-sides">
        <Side
          label="From"
          versions={versions}
          value={sides.before}
          onChange={(before) => setSides({ ...sides, before })}
        />
        <Side
          label="To"
          versions={versions}
          value={sides.after}
          onChange={(after) => setSides({ ...sides, after })}
        />
      </div>
      <Diff id={id} sides={sides} />
    </Dialog>
  );
}

type SideProps = {
  label: string;
  versions: Version[];
  value?: number;
  onChange: (number?: number) => void;
};

function Side({ label, versions, value, onChange }: SideProps) {
  return (
    <Field label={label}>
      <Select
        value={value ?? ""}
        onChange={(event) => onChange(Number(event.target.value) || undefined)}
      >
        <option value="">Draft</option>
        <Options of={versions.map(({ number }) => [number, `Version ${number}`])} />
      </Select>
    </Field>
  );
}
