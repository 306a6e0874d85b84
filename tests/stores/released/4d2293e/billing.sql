-- Written by the agents in ../desk.ts at commit 4d2293e, on SQLite, with the clock set back two years.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE callcard_schema (version INTEGER NOT NULL);
INSERT INTO callcard_schema VALUES(1);
CREATE TABLE callcard_tasks (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    context TEXT NOT NULL,
    state TEXT NOT NULL,
    stamp TEXT NOT NULL,
    version INTEGER NOT NULL,
    base INTEGER NOT NULL,
    due_at REAL,
    finished_at REAL,
    claim TEXT,
    claim_until REAL
  );
INSERT INTO callcard_tasks VALUES(1,'d446c400-f74a-4640-9317-b25eb71ade5b','@ann','d446c401-2288-460f-90c3-62e6d8247bd3','input-required','2025-01-03T01:42:45.192Z',3,3,NULL,NULL,'7l8b6tBrKOZTjepzAMkUPR3855a+h1dtPLYXeG7R+mU=',1735869165188.0);
INSERT INTO callcard_tasks VALUES(2,'d446d600-a4e7-42df-ac6d-e405114be7a6','@ann','d446d601-fba6-4117-a813-1e88fc3a8544','completed','2025-01-03T01:42:45.224Z',6,6,NULL,1735868565224.0,'+Z0sWGmMwldU9Ug8vlGNsq4h5zshZjQOVKoq9GjQEMs=',1735869165206.0);
INSERT INTO callcard_tasks VALUES(3,'d446f000-1685-482b-aac8-bc6d29a17b28','@ann','d446f001-12b5-4c70-96e9-84527765f3cf','completed','2025-01-03T01:42:45.244Z',6,6,NULL,1735868565244.0,'aRL/8z6EShP1CubcEed2jTD7FnGOI19I97bLC2yJE+I=',1735869165232.0);
INSERT INTO callcard_tasks VALUES(4,'d4471e00-5356-438a-91ef-5cf39f295044','@ann','d4471e01-f84b-4f98-a00b-c2d32aeadefe','input-required','2025-01-03T01:42:45.281Z',3,3,NULL,NULL,'clVX88lDOZ8hl/CP5y8MNldnQ0oE9NWRJCOb3JFkfxM=',1735869165278.0);
INSERT INTO callcard_tasks VALUES(5,'d4472a00-ac25-4bf2-9322-853f64eab828','@ann','d4472a01-7aec-40ee-a136-d6696181efda','completed','2025-01-03T01:42:45.303Z',6,6,NULL,1735868565304.0,'auBhkXExxQDWwlZ8O1qA0Fn7vLR/5VOhhoK1HyzqISc=',1735869165290.0);
CREATE TABLE callcard_task_texts (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  );
INSERT INTO callcard_task_texts VALUES(1,0,0,'{"owner":"@ann","notes":{"skill":"quote"}}');
INSERT INTO callcard_task_texts VALUES(1,1,0,replace('{"id":"d446c400-f74a-4640-9317-b25eb71ade5b","contextId":"d446c401-2288-460f-90c3-62e6d8247bd3","status":{"state":"input-required","timestamp":"2025-01-03T01:42:45.192Z","message":{"messageId":"a91bcc4b-a9e4-48b2-9948-828a39d5627e","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d446c401-2288-460f-90c3-62e6d8247bd3","taskId":"d446c400-f74a-4640-9317-b25eb71ade5b"}},\n"history":[{"messageId":"fed6272f-28eb-4a3d-9b45-fff386c4189d","role":"user","parts":[{"text":"relayed"}],"metadata":{"skillId":"quote"},"contextId":"d446c401-2288-460f-90c3-62e6d8247bd3","taskId":"d446c400-f74a-4640-9317-b25eb71ade5b"},{"messageId":"a91bcc4b-a9e4-48b2-9948-828a39d5627e","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d446c401-2288-460f-90c3-62e6d8247bd3","taskId":"d446c400-f74a-4640-9317-b25eb71ade5b"}],	"artifacts":[{"artifactId":"callcard:step:step:look","parts":[],"metadata":{"json":"{\"value\":1}"}}]}','\n',char(10)));
INSERT INTO callcard_task_texts VALUES(2,0,0,'{"owner":"@ann","notes":{"skill":"quote"}}');
INSERT INTO callcard_task_texts VALUES(2,1,0,replace('{"id":"d446d600-a4e7-42df-ac6d-e405114be7a6","contextId":"d446d601-fba6-4117-a813-1e88fc3a8544","status":{"state":"completed","timestamp":"2025-01-03T01:42:45.224Z"},\n"history":[{"messageId":"eb77650a-24d6-4323-98d5-0ac4e0f4280c","role":"user","parts":[{"text":"approving"}],"metadata":{"skillId":"quote"},"contextId":"d446d601-fba6-4117-a813-1e88fc3a8544","taskId":"d446d600-a4e7-42df-ac6d-e405114be7a6"},{"messageId":"3853fd84-7855-4ba8-8bd6-57fd81896c33","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d446d601-fba6-4117-a813-1e88fc3a8544","taskId":"d446d600-a4e7-42df-ac6d-e405114be7a6"},{"messageId":"4183b8bf-ed3c-49f7-98c3-0837eafc7688","role":"user","parts":[{"data":{"ok":true},"metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"structured_input","id":"ask-1","answered_by":"person"}}}],"contextId":"d446d601-fba6-4117-a813-1e88fc3a8544","taskId":"d446d600-a4e7-42df-ac6d-e405114be7a6","metadata":{"skillId":"quote"}}],	"artifacts":[{"artifactId":"callcard:step:step:look","parts":[],"metadata":{"json":"{\"value\":2}"}},{"artifactId":"answer-2","parts":[{"text":"quote approving true"}]}]}','\n',char(10)));
INSERT INTO callcard_task_texts VALUES(3,0,0,'{"owner":"@ann","notes":{"skill":"quote"}}');
INSERT INTO callcard_task_texts VALUES(3,1,0,replace('{"id":"d446f000-1685-482b-aac8-bc6d29a17b28","contextId":"d446f001-12b5-4c70-96e9-84527765f3cf","status":{"state":"completed","timestamp":"2025-01-03T01:42:45.244Z"},\n"history":[{"messageId":"2fc73b75-5df0-4c1b-9890-f15016155f58","role":"user","parts":[{"text":"paid"}],"metadata":{"skillId":"quote"},"contextId":"d446f001-12b5-4c70-96e9-84527765f3cf","taskId":"d446f000-1685-482b-aac8-bc6d29a17b28"},{"messageId":"11ab8f23-58b6-48c4-8fac-0740ab38102a","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d446f001-12b5-4c70-96e9-84527765f3cf","taskId":"d446f000-1685-482b-aac8-bc6d29a17b28"},{"messageId":"2466b172-34a7-4159-88a8-cb7dfc5c2f1d","role":"user","parts":[{"data":{"ok":true},"metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"structured_input","id":"ask-1","answered_by":"person"}}}],"contextId":"d446f001-12b5-4c70-96e9-84527765f3cf","taskId":"d446f000-1685-482b-aac8-bc6d29a17b28","metadata":{"skillId":"quote"}}],	"artifacts":[{"artifactId":"callcard:step:step:look","parts":[],"metadata":{"json":"{\"value\":3}"}},{"artifactId":"answer-2","parts":[{"text":"quote paid true"}]}]}','\n',char(10)));
INSERT INTO callcard_task_texts VALUES(4,0,0,'{"owner":"@ann","notes":{"skill":"quote"}}');
INSERT INTO callcard_task_texts VALUES(4,1,0,replace('{"id":"d4471e00-5356-438a-91ef-5cf39f295044","contextId":"d4471e01-f84b-4f98-a00b-c2d32aeadefe","status":{"state":"input-required","timestamp":"2025-01-03T01:42:45.281Z","message":{"messageId":"99c737b5-35e2-4b2e-a734-bcd2e7b2d02b","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d4471e01-f84b-4f98-a00b-c2d32aeadefe","taskId":"d4471e00-5356-438a-91ef-5cf39f295044"}},\n"history":[{"messageId":"f0c20c5d-6644-4814-bd14-20d318cdb4bb","role":"user","parts":[{"text":"modelRelayed"}],"metadata":{"skillId":"quote"},"contextId":"d4471e01-f84b-4f98-a00b-c2d32aeadefe","taskId":"d4471e00-5356-438a-91ef-5cf39f295044"},{"messageId":"99c737b5-35e2-4b2e-a734-bcd2e7b2d02b","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d4471e01-f84b-4f98-a00b-c2d32aeadefe","taskId":"d4471e00-5356-438a-91ef-5cf39f295044"}],	"artifacts":[{"artifactId":"callcard:step:step:look","parts":[],"metadata":{"json":"{\"value\":6}"}}]}','\n',char(10)));
INSERT INTO callcard_task_texts VALUES(5,0,0,'{"owner":"@ann","notes":{"skill":"quote"}}');
INSERT INTO callcard_task_texts VALUES(5,1,0,replace('{"id":"d4472a00-ac25-4bf2-9322-853f64eab828","contextId":"d4472a01-7aec-40ee-a136-d6696181efda","status":{"state":"completed","timestamp":"2025-01-03T01:42:45.303Z"},\n"history":[{"messageId":"4e5a66fc-8326-4296-8e91-a9718b24c718","role":"user","parts":[{"text":"modelQuoted"}],"metadata":{"skillId":"quote"},"contextId":"d4472a01-7aec-40ee-a136-d6696181efda","taskId":"d4472a00-ac25-4bf2-9322-853f64eab828"},{"messageId":"977171c6-a3e3-4fde-aed9-4d5c384bf0e3","role":"agent","parts":[{"text":"May I quote?"},{"data":{"type":"object","properties":{"ok":{"type":"boolean"}}},"mediaType":"application/schema+json","metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"input_schema","id":"ask-1","answer_from":"person"}}}],"contextId":"d4472a01-7aec-40ee-a136-d6696181efda","taskId":"d4472a00-ac25-4bf2-9322-853f64eab828"},{"messageId":"644fd89d-f8a4-45ee-afb0-3f36d9710669","role":"user","parts":[{"data":{"ok":true},"metadata":{"https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1":{"type":"structured_input","id":"ask-1","answered_by":"person"}}}],"contextId":"d4472a01-7aec-40ee-a136-d6696181efda","taskId":"d4472a00-ac25-4bf2-9322-853f64eab828","metadata":{"skillId":"quote"}}],	"artifacts":[{"artifactId":"callcard:step:step:look","parts":[],"metadata":{"json":"{\"value\":8}"}},{"artifactId":"answer-2","parts":[{"text":"quote modelQuoted true"}]}]}','\n',char(10)));
CREATE TABLE callcard_contexts (
    n INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    written_at REAL NOT NULL
  );
INSERT INTO callcard_contexts VALUES(1,'agent',1,1735868565159.0);
CREATE TABLE callcard_context_texts (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  );
INSERT INTO callcard_context_texts VALUES(1,0,0,'{"name":"Billing","skills":["quote"]}');
CREATE INDEX callcard_tasks_by_owner ON callcard_tasks (owner, stamp, id);
CREATE INDEX callcard_tasks_by_state ON callcard_tasks (owner, state, stamp, id);
CREATE INDEX callcard_tasks_by_context ON callcard_tasks (owner, context, stamp, id);
CREATE INDEX callcard_tasks_due ON callcard_tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX callcard_tasks_finished ON callcard_tasks (finished_at) WHERE finished_at IS NOT NULL;
CREATE UNIQUE INDEX callcard_tasks_claim ON callcard_tasks (claim) WHERE claim IS NOT NULL;
CREATE INDEX callcard_contexts_written ON callcard_contexts (written_at);
COMMIT;
