-- Written by the agent in ../shop.ts at commit 4d2293e, on SQLite, with its times then set back two years.
-- sqlite.json has what it answered for each task.
BEGIN TRANSACTION;
CREATE TABLE callcard_context_texts (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  );
INSERT INTO "callcard_context_texts" VALUES(1,0,0,'{"name":"Shop","skills":["order","confirm","relay"]}');
INSERT INTO "callcard_context_texts" VALUES(2,0,0,'{"history":[],"tools":{"a2a_obfinq":{"contextId":"asking","taskIds":["asking"]}}}');
CREATE TABLE callcard_contexts (
    n INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    written_at REAL NOT NULL
  );
INSERT INTO "callcard_contexts" VALUES(1,'agent',1,1735839691866.0);
INSERT INTO "callcard_contexts" VALUES(2,'["@ann","talk"]',1,1735839691895.0);
CREATE TABLE callcard_schema (version INTEGER NOT NULL);
INSERT INTO "callcard_schema" VALUES(1);
CREATE TABLE callcard_task_texts (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  );
INSERT INTO "callcard_task_texts" VALUES(1,0,0,'{"owner":"@ann","notes":{"skill":"confirm"}}');
INSERT INTO "callcard_task_texts" VALUES(1,1,0,'{"id":"7e0c5f00-f38e-4f7d-92be-c43f6fec5a89","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:31.878Z","message":{"messageId":"77b01867-a2ca-421f-9a19-066cc1faf515","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"7e0c5f00-f38e-4f7d-92be-c43f6fec5a89"}},
"history":[{"messageId":"e33e6303-177a-4d1a-96e2-ac0a106fd0e8","role":"user","parts":[{"text":"Buy"}],"contextId":"talk","metadata":{"skillId":"confirm"},"taskId":"7e0c5f00-f38e-4f7d-92be-c43f6fec5a89"},{"messageId":"77b01867-a2ca-421f-9a19-066cc1faf515","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"7e0c5f00-f38e-4f7d-92be-c43f6fec5a89"}],	"artifacts":[{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 1\"}"}}]}');
INSERT INTO "callcard_task_texts" VALUES(2,0,0,'{"owner":"@ann","notes":{"skill":"relay","remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"asking","agent":"Bank","state":"input-required"}]}}}');
INSERT INTO "callcard_task_texts" VALUES(2,1,0,'{"id":"7e0c6a00-f1d9-4cac-8bd6-88d4973487e8","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:31.896Z","message":{"messageId":"95b25529-8aab-475a-8861-632c368bf27c","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"7e0c6a00-f1d9-4cac-8bd6-88d4973487e8"}},
"history":[{"messageId":"16c6c82d-e104-4c30-a298-8662ef28b319","role":"user","parts":[{"text":"Pay"}],"contextId":"talk","metadata":{"skillId":"relay"},"taskId":"7e0c6a00-f1d9-4cac-8bd6-88d4973487e8"},{"messageId":"95b25529-8aab-475a-8861-632c368bf27c","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"7e0c6a00-f1d9-4cac-8bd6-88d4973487e8"}],	"artifacts":[{"artifactId":"callcard:step:call:IgTJXI5WfpENszcQXkpbvB2u","parts":[],"metadata":{"json":"{\"id\":\"9c775709-fc3c-4609-aa34-c388a86f8237\",\"at\":1,\"ref\":\"relay-3535aa7c-de9f-4db0-ac38-551e92535ee5\",\"messageId\":\"88a9ffec-8168-43b6-a92d-1871afd12816\",\"conversation\":{},\"taskId\":\"asking\",\"change\":{\"before\":{},\"after\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}},\"result\":{\"outline\":{\"output\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"asking\",\"taskId\":\"asking\",\"state\":\"input-required\",\"polls\":1,\"ms\":6,\"parts\":[],\"pieces\":[],\"question\":\"\",\"next\":{\"replyTo\":\"asking\"},\"advice\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\"}},\"values\":[]}}"}}]}');
INSERT INTO "callcard_task_texts" VALUES(3,0,0,'{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839691898,"until":1735839706905,"writes":4,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"quick","agent":"Bank","state":"completed"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:31.898Z"}}');
INSERT INTO "callcard_task_texts" VALUES(3,1,0,'{"id":"7e0c7a00-1031-465b-be48-52196c8f8a76","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:31.898Z"},
"history":[{"messageId":"a841a2cb-46f0-4b4a-9401-c2f3f8c36bee","role":"user","parts":[{"text":"quick"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"7e0c7a00-1031-465b-be48-52196c8f8a76"}]}');
INSERT INTO "callcard_task_texts" VALUES(3,2,0,'[{"type":"artifact","taskId":"7e0c7a00-1031-465b-be48-52196c8f8a76","contextId":"talk","artifact":{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 3\"}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(3,3,0,'[{"type":"artifact","taskId":"7e0c7a00-1031-465b-be48-52196c8f8a76","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"a1c501d5-7cc6-4250-bea8-0d2a3899db19\",\"at\":1,\"messageId\":\"6aa17d94-f6fc-425d-ad2a-3a06f5bd7577\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(3,4,0,'[{"type":"artifact","taskId":"7e0c7a00-1031-465b-be48-52196c8f8a76","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"a1c501d5-7cc6-4250-bea8-0d2a3899db19\",\"at\":1,\"messageId\":\"6aa17d94-f6fc-425d-ad2a-3a06f5bd7577\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}},\"taskId\":\"quick\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"quick\",\"taskIds\":[\"quick\"]}}}}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(3,5,0,'[{"type":"artifact","taskId":"7e0c7a00-1031-465b-be48-52196c8f8a76","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"a1c501d5-7cc6-4250-bea8-0d2a3899db19\",\"at\":1,\"messageId\":\"6aa17d94-f6fc-425d-ad2a-3a06f5bd7577\",\"conversation\":{},\"taskId\":\"quick\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"quick\",\"taskIds\":[\"quick\"]}}},\"result\":{\"outline\":{\"output\":\"paid quick\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"quick\",\"taskId\":\"quick\",\"state\":\"completed\",\"polls\":0,\"ms\":2,\"parts\":[{\"text\":\"paid quick\"}]}},\"values\":[]}}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(4,0,0,'{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839691907,"until":1735839706911,"writes":3,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"slow","state":"working"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:31.907Z"}}');
INSERT INTO "callcard_task_texts" VALUES(4,1,0,'{"id":"7e0c8300-d735-4160-95ea-35995478bcf0","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:31.907Z"},
"history":[{"messageId":"83961510-fb54-4102-98c5-79b4b0d861fa","role":"user","parts":[{"text":"slow"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"7e0c8300-d735-4160-95ea-35995478bcf0"}]}');
INSERT INTO "callcard_task_texts" VALUES(4,2,0,'[{"type":"artifact","taskId":"7e0c8300-d735-4160-95ea-35995478bcf0","contextId":"talk","artifact":{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 5\"}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(4,3,0,'[{"type":"artifact","taskId":"7e0c8300-d735-4160-95ea-35995478bcf0","contextId":"talk","artifact":{"artifactId":"callcard:step:call:JedniIWJiaEdrGxVnRfRzEkC","parts":[],"metadata":{"json":"{\"id\":\"12c0deab-8979-4b8d-939f-0bba591027ec\",\"at\":1,\"messageId\":\"d65e4f95-c612-4e8b-b9ab-836c20801bf6\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}}"}}}]');
INSERT INTO "callcard_task_texts" VALUES(4,4,0,'[{"type":"artifact","taskId":"7e0c8300-d735-4160-95ea-35995478bcf0","contextId":"talk","artifact":{"artifactId":"callcard:step:call:JedniIWJiaEdrGxVnRfRzEkC","parts":[],"metadata":{"json":"{\"id\":\"12c0deab-8979-4b8d-939f-0bba591027ec\",\"at\":1,\"messageId\":\"d65e4f95-c612-4e8b-b9ab-836c20801bf6\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}},\"taskId\":\"slow\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"slow\",\"taskIds\":[\"slow\"]}}}}"}}}]');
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
INSERT INTO "callcard_tasks" VALUES(1,'7e0c5f00-f38e-4f7d-92be-c43f6fec5a89','@ann','talk','input-required','2025-01-02T17:41:31.878Z',3,3,NULL,NULL,'fJsqijGnsYDearsSMpBgSbBYt/+680jr9+EjNK8BA2A=',1735840291871.0);
INSERT INTO "callcard_tasks" VALUES(2,'7e0c6a00-f1d9-4cac-8bd6-88d4973487e8','@ann','talk','input-required','2025-01-02T17:41:31.896Z',5,5,NULL,NULL,'sRsg2VBzclp4veFJ+HyW1+MhPARNnAGgTiU9xCNEcTk=',1735840291882.0);
INSERT INTO "callcard_tasks" VALUES(3,'7e0c7a00-1031-465b-be48-52196c8f8a76','@ann','talk','working','2025-01-02T17:41:31.898Z',5,1,1735839706905.0,NULL,'bj+kruzV65DsBvfJZ3ZuyxGz3KaCF/S4gYEwOTjBFq4=',1735840291898.0);
INSERT INTO "callcard_tasks" VALUES(4,'7e0c8300-d735-4160-95ea-35995478bcf0','@ann','talk','working','2025-01-02T17:41:31.907Z',4,1,1735839706911.0,NULL,'fUvgPyNQjmwkbzSsj+SiMkI5Bf7tzUooLpQH9OOldlU=',1735840291907.0);
CREATE INDEX callcard_tasks_by_owner ON callcard_tasks (owner, stamp, id);
CREATE INDEX callcard_tasks_by_state ON callcard_tasks (owner, state, stamp, id);
CREATE INDEX callcard_tasks_by_context ON callcard_tasks (owner, context, stamp, id);
CREATE INDEX callcard_tasks_due ON callcard_tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX callcard_tasks_finished ON callcard_tasks (finished_at) WHERE finished_at IS NOT NULL;
CREATE UNIQUE INDEX callcard_tasks_claim ON callcard_tasks (claim) WHERE claim IS NOT NULL;
CREATE INDEX callcard_contexts_written ON callcard_contexts (written_at);
COMMIT;
