// One message: its text, its files, and a card for each call of an agent.
import type { ChatToolOutput, PersonQuestion } from "@callcard/a2a/chat";
import {
  type DynamicToolUIPart,
  type FileUIPart,
  getToolName,
  isToolUIPart,
  type ToolUIPart,
  type UIMessage,
} from "ai";
import { type Answer, Question } from "./question.tsx";

interface Props {
  isBusy: boolean;
  answer: Answer;
}

function Files({ files = [] }: { files?: FileUIPart[] }) {
  return (
    <div className="files">
      {files.map(({ url, filename = "file" }, index) => (
        <a className="file" key={index} href={url} download={filename} rel="noreferrer">↓ {filename}</a>
      ))}
    </div>
  );
}

function Call(
  { part, isStopped, isBusy, answer }: Props & { part: ToolUIPart | DynamicToolUIPart; isStopped: boolean },
) {
  const { text = part.errorText, status, files, isError = !!part.errorText } = (part.output ?? {}) as Partial<
    ChatToolOutput
  >;
  const [agent, ...skill] = getToolName(part).split("_");
  const isAsking = part.state === "approval-requested";
  const isOver = isError || (part.state === "output-available" && !part.preliminary);
  const ending = isError ? (isStopped ? "Stopped" : "Failed") : "Done";
  const state = isAsking ? "Needs you" : isOver ? ending : isBusy ? "Working" : "Interrupted";
  return (
    <section className="call" data-state={state}>
      <h3>
        {agent} <small>{skill.join(" ")}</small> <span className="state">{state}</span>
      </h3>
      {status && <p className="status">{status}</p>}
      {text && <p>{text}</p>}
      <Files files={files} />
      {isAsking && (
        <Question
          key={part.approval.id}
          id={part.approval.id}
          question={part.approval.descriptor as PersonQuestion}
          isBusy={isBusy}
          answer={answer}
        />
      )}
    </section>
  );
}

export function Message({ message: { role, parts, metadata }, ...props }: Props & { message: UIMessage }) {
  const isStopped = !!Object(metadata).isStopped;
  return (
    <article className={role}>
      <Files files={parts.filter((part) => part.type === "file")} />
      {parts.map((part, index) => {
        if (part.type === "text") return part.text && <p key={index}>{part.text}</p>;
        return isToolUIPart(part) && <Call key={index} part={part} isStopped={isStopped} {...props} />;
      })}
      {isStopped && <p className="status">You stopped this reply.</p>}
    </article>
  );
}
