import { useQuery } from "@tanstack/react-query";
import { Command } from "cmdk";
import { Link2, Unlink2 } from "lucide-react";
import { Popover } from "radix-ui";
import type { Kind } from "../api/queries";
import { KindIcon } from "../graph/KindIcon";
import { byWords } from "../shell/commands";
import { ErrorNote, Loading } from "../ui";
import { kindGroups } from "./adding";
import { useEditor, useView } from "./context";
import type { Verdicts } from "./editor";
import type { From, ViewState } from "./view";

/** The kinds that fit a port, or all of them. */
export function Picker() {
  const editor = useEditor();
  const picker = useView((view) => view.picker);
  if (!picker) return null;
  const close = () => editor.view.setState({ picker: undefined });
  return (
    <Popover.Root open onOpenChange={close}>
      <Popover.Anchor style={{ position: "fixed", left: picker.anchor.x, top: picker.anchor.y }} />
      <Popover.Portal>
        <Popover.Content
          className="floating picker"
          side="right"
          align="start"
          sideOffset={20}
          alignOffset={-28}
          collisionPadding={12}
          aria-label="Add a node"
        >
          <Choices
            {...picker}
            onPick={(kind) => (close(), editor.add(kind, picker.from, picker.at))}
          />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}

function Choices({
  from,
  onPick,
}: NonNullable<ViewState["picker"]> & { onPick: (kind: Kind) => void }) {
  const editor = useEditor();
  const { data: verdicts, error } = useQuery({
    queryKey: ["port", editor.draft.id, from],
    queryFn: () => editor.ask(from!, editor.nearestTo(from!.node)),
    enabled: Boolean(from),
    gcTime: 0,
  });
  const groups = kindGroups(editor)
    .map(
      ([group, kinds]) =>
        [group, kinds.filter((kind) => !from || verdicts?.kinds[kind.type] === null)] as const,
    )
    .filter(([, kinds]) => kinds.length);
  const full =
    verdicts && !groups.length && `This port holds one node, and has "${from?.port.targets[0]}".`;
  return (
    <Command label="Search kinds" filter={byWords} loop>
      <Command.Input
        className="search"
        placeholder={from ? `Add to ${from.port.label}…` : "Add a node…"}
      />
      <ErrorNote error={error} />
      {full && <p className="picker-full muted">{full}</p>}
      <Command.List label="Kinds">
        {from && !verdicts ? (
          !error && <Loading />
        ) : (
          <Command.Empty>Nothing has that name.</Command.Empty>
        )}
        {groups.map(([group, kinds]) => (
          <Command.Group key={group} heading={group}>
            {kinds.map((kind) => (
              <Command.Item
                key={kind.type}
                value={kind.label}
                keywords={[kind.type]}
                className="menu-item"
                onSelect={() => onPick(kind)}
              >
                <KindIcon kind={kind} />
                <div className="grow">
                  <div className="picker-name">{kind.label}</div>
                  <div className="field-hint">{kind.summary.replaceAll("`", "")}</div>
                </div>
              </Command.Item>
            ))}
          </Command.Group>
        ))}
        {from && verdicts && <Links from={from} verdicts={verdicts} />}
      </Command.List>
    </Command>
  );
}

/** Linking and unlinking without a drag. */
function Links({ from, verdicts }: { from: From; verdicts: Verdicts }) {
  const editor = useEditor();
  const { node, port } = from;
  const free = Object.keys(verdicts.nodes).filter(
    (id) => verdicts.nodes[id] === null && !port.targets.includes(id),
  );
  const choices = [
    ...port.targets.map((target) => ({
      Icon: Unlink2,
      label: `Unlink ${target}`,
      run: () => editor.unlink({ source: node, port, target }),
    })),
    ...free.map((target) => ({
      Icon: Link2,
      label: `Link to ${target}`,
      run: () => editor.connect(from, target),
    })),
  ];
  if (!choices.length) return null;
  return (
    <Command.Group heading="On the canvas">
      {choices.map(({ Icon, label, run }) => (
        <Command.Item
          key={label}
          className="menu-item"
          onSelect={() => (editor.view.setState({ picker: undefined }), run())}
        >
          <Icon />
          {label}
        </Command.Item>
      ))}
    </Command.Group>
  );
}
