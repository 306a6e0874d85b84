// The page: `useChat`, with the messages that the server has.
import { useChat } from "@ai-sdk/react";
import { convertFileListToFileUIParts, DefaultChatTransport, type FileUIPart, type UIMessage } from "ai";
import { useEffect, useState } from "react";
// @ts-types="@types/react-dom/client"
import { createRoot } from "react-dom/client";
import { Message } from "./message.tsx";

const SAMPLE = "category,amount\nRent,1200\nTravel,340.50\nCoffee,42\nTravel,128\nSoftware,215.90\n";
const EXPENSES = {
  type: "file",
  filename: "expenses.csv",
  mediaType: "text/csv",
  url: `data:;base64,${btoa(SAMPLE)}`,
} as const;
const IDEAS = [
  { text: "Chart these expenses", about: "A file passes through two agents", files: [EXPENSES] },
  { text: "Pay the open bills", about: "You approve each, even after a restart" },
  { text: "Order a company card", about: "An agent asks you with a form" },
  { text: "Audit the last 24 months", about: "A long task: stop it, or reload" },
];

const id = new URLSearchParams(location.search).get("chat") ?? crypto.randomUUID();
const path = `/api/chat/${encodeURIComponent(id)}`;
history.replaceState(null, "", `?chat=${encodeURIComponent(id)}`);

// The server has the history, so only the message that is new or has been answered is posted.
const transport = new DefaultChatTransport({
  prepareSendMessagesRequest: ({ id, messages, messageId, trigger }) => ({
    body: { id, messageId, trigger, messages: [messages.find(({ id }) => id === messageId) ?? messages.at(-1)] },
  }),
});

function Chat({ saved }: { saved: UIMessage[] }) {
  const { messages, sendMessage, addToolApprovalResponse, status, error } = useChat({
    id,
    messages: saved,
    transport,
    resume: true,
    throttle: 30,
  });
  const [text, setText] = useState("");
  const [files, setFiles] = useState<FileUIPart[]>([]);
  const isBusy = status === "submitted" || status === "streaming";
  const isEmpty = !text.trim() && !files.length;
  useEffect(() => void scrollTo(0, document.body.scrollHeight), [
    messages.length,
    messages.at(-1)?.parts.length,
    status,
  ]);

  function send() {
    if (isBusy || isEmpty) return;
    sendMessage({ text, files });
    setText("");
    setFiles([]);
  }

  async function answer(id: string, approved: boolean, reason?: string) {
    await addToolApprovalResponse({ id, approved, reason });
    await sendMessage();
  }

  async function attach(input: HTMLInputElement) {
    const added = await convertFileListToFileUIParts(input.files ?? undefined);
    setFiles((files) => [...files, ...added]);
    input.value = "";
  }

  // The `stop` of `useChat` only hangs up, as a reload does.
  const stop = () => fetch(`${path}/stop`, { method: "POST", headers: { "content-type": "application/json" } });

  return (
    <>
      <main role="log">
        {!messages.length && (
          <section className="welcome">
            <h2>What shall we do with the books?</h2>
            <p>Three agents are at hand: Ledger, Studio and Bank. The money is made up.</p>
            <div className="ideas">
              {IDEAS.map(({ text, about, files }) => (
                <button
                  type="button"
                  key={text}
                  onClick={() => sendMessage({ text, files })}
                >
                  <b>{text}</b> <small>{about}</small>
                </button>
              ))}
            </div>
          </section>
        )}
        {messages.map((message) => <Message key={message.id} message={message} isBusy={isBusy} answer={answer} />)}
        {error && (
          <p role="alert">
            {error.message} <a href="">Reload</a>
          </p>
        )}
      </main>
      <form className="composer" onSubmit={(event) => (event.preventDefault(), send())}>
        <div className="files">
          {files.map((file, index) => (
            <button
              type="button"
              className="file"
              key={index}
              aria-label={`Remove ${file.filename}`}
              onClick={() => setFiles(files.toSpliced(index, 1))}
            >
              {file.filename} ×
            </button>
          ))}
        </div>
        <div className="row">
          <label className="attach" title="Attach files">
            +<input type="file" multiple aria-label="Attach files" onChange={({ target }) => attach(target)} />
          </label>
          <input
            aria-label="Message"
            placeholder="Write a message"
            autoFocus
            value={text}
            onChange={({ target }) => setText(target.value)}
          />
          {isBusy
            ? <button type="button" key="stop" onClick={stop}>Stop</button>
            : <button type="submit" className="primary" disabled={isEmpty}>Send</button>}
        </div>
      </form>
    </>
  );
}

const response = await fetch(path);
createRoot(document.getElementById("app")!).render(
  response.ok ? <Chat saved={await response.json()} /> : (
    <main>
      <p role="alert">{await response.text()}</p>
    </main>
  ),
);
