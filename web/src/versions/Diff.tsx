import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { ErrorNote, Loading, Note } from "../ui";

const SIGNS = { same: "", removed: "−", added: "+" };

/** Each side is a version's number. One that is left out is the draft. */
export type Sides = { before?: number; after?: number };

export function Diff({ id, sides }: { id: string; sides: Sides }) {
  const { data: found, error } = useQuery({
    queryKey: ["workflows", id, "compare", sides],
    queryFn: () =>
      data(api.GET("/api/workflows/{id}/compare", { params: { path: { id }, query: sides } })),
    gcTime: 0,
  });
  if (!found) return error ? <ErrorNote error={error} /> : <Loading />;
  if (!found.hunks.length) return <Note>There is no difference.</Note>;
  return (
    <div className="diff" role="group" aria-label="Differences" tabIndex={0}>
      <table>
        {found.hunks.map((lines, hunk) => (
          <tbody key={hunk}>
            {lines.map((line, n) => (
              <tr key={n} className={line.change}>
                <td>{line.before}</td>
                <td>{line.after}</td>
                <td>{SIGNS[line.change]}</td>
                <td>{line.text}</td>
              </tr>
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}
