-- Written by the agent in ../shop.ts at commit 4d2293e, in workerd, with its times then set back two years.
-- durable_object.json has what it answered for each task.
BEGIN TRANSACTION;
CREATE TABLE _cf_METADATA (
        key INTEGER PRIMARY KEY,
        value BLOB
      );
INSERT INTO "_cf_METADATA" VALUES(1,1798911716434000000);
CREATE TABLE callcard_context_texts (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  );
INSERT INTO "callcard_context_texts" VALUES(1,0,0,'{"history":[],"tools":{"a2a_obfinq":{"contextId":"asking","taskIds":["asking"]}}}');
CREATE TABLE callcard_contexts (
    n INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    written_at REAL NOT NULL
  );
INSERT INTO "callcard_contexts" VALUES(1,'["@ann","talk"]',1,1735839701466.0);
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
INSERT INTO "callcard_task_texts" VALUES(1,1,0,'{"id":"2abc55699dd2-7e31ba00-de79-4662-825d-dfb1031044d3","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:41.442Z","message":{"messageId":"9ae7c34a-ee40-45d3-8f05-5b6ef9e93a01","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"2abc55699dd2-7e31ba00-de79-4662-825d-dfb1031044d3"}},
"history":[{"messageId":"41efa465-e849-415b-b7d0-fe5163b30003","role":"user","parts":[{"text":"Buy"}],"contextId":"talk","metadata":{"skillId":"confirm"},"taskId":"2abc55699dd2-7e31ba00-de79-4662-825d-dfb1031044d3"},{"messageId":"9ae7c34a-ee40-45d3-8f05-5b6ef9e93a01","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"2abc55699dd2-7e31ba00-de79-4662-825d-dfb1031044d3"}],	"artifacts":[{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 1\"}"}}]}');
INSERT INTO "callcard_task_texts" VALUES(2,0,0,'{"owner":"@ann","notes":{"skill":"relay","remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"asking","agent":"Bank","state":"input-required"}]}}}');
INSERT INTO "callcard_task_texts" VALUES(2,1,0,'{"id":"2abc55699dd2-7e31c800-451a-4261-a894-b1b0279a9117","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:41.466Z","message":{"messageId":"76579a99-ce24-4b7a-b9e7-fdf74cc365cd","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"2abc55699dd2-7e31c800-451a-4261-a894-b1b0279a9117"}},
"history":[{"messageId":"66823a8a-ddd6-43cb-80c2-7921f523948c","role":"user","parts":[{"text":"Pay"}],"contextId":"talk","metadata":{"skillId":"relay"},"taskId":"2abc55699dd2-7e31c800-451a-4261-a894-b1b0279a9117"},{"messageId":"76579a99-ce24-4b7a-b9e7-fdf74cc365cd","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"2abc55699dd2-7e31c800-451a-4261-a894-b1b0279a9117"}],	"artifacts":[{"artifactId":"callcard:step:call:IgTJXI5WfpENszcQXkpbvB2u","parts":[],"metadata":{"json":"{\"id\":\"789fd7c8-5368-4772-b36e-f16766e343c7\",\"at\":1,\"ref\":\"relay-18c7bb74-4c68-4e16-920a-297718e4e7f5\",\"messageId\":\"7a5d4339-f752-4086-a70e-810fea877e4f\",\"conversation\":{},\"taskId\":\"asking\",\"change\":{\"before\":{},\"after\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}},\"result\":{\"outline\":{\"output\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"asking\",\"taskId\":\"asking\",\"state\":\"input-required\",\"polls\":1,\"ms\":14,\"parts\":[],\"pieces\":[],\"question\":\"\",\"next\":{\"replyTo\":\"asking\"},\"advice\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\"}},\"values\":[]}}"}}]}');
INSERT INTO "callcard_task_texts" VALUES(3,0,0,'{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839701469,"until":1735839716479,"writes":4,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"quick","agent":"Bank","state":"completed"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:41.469Z"}}');
INSERT INTO "callcard_task_texts" VALUES(3,1,0,'{"id":"2abc55699dd2-7e31dd00-5e7e-42c5-8197-0d1a1888ca05","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:41.469Z"},
"history":[{"messageId":"3c43c2cc-9000-4cf7-b5d3-5bc5d1380b77","role":"user","parts":[{"text":"quick"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"2abc55699dd2-7e31dd00-5e7e-42c5-8197-0d1a1888ca05"}],	"artifacts":[{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 3\"}"}},{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"f2f36891-bdf9-4336-9d55-ae55ae317fd5\",\"at\":1,\"messageId\":\"9c9ab630-4278-41a6-9299-3ab780819ab6\",\"conversation\":{},\"taskId\":\"quick\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"quick\",\"taskIds\":[\"quick\"]}}},\"result\":{\"outline\":{\"output\":\"paid quick\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"quick\",\"taskId\":\"quick\",\"state\":\"completed\",\"polls\":0,\"ms\":5,\"parts\":[{\"text\":\"paid quick\"}]}},\"values\":[]}}"}}]}');
INSERT INTO "callcard_task_texts" VALUES(4,0,0,'{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839701498,"until":1735839716510,"writes":3,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"slow","state":"working"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:41.498Z"}}');
INSERT INTO "callcard_task_texts" VALUES(4,1,0,'{"id":"2abc55699dd2-7e31fa00-2987-4771-887b-67dccc5b2e9b","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:41.498Z"},
"history":[{"messageId":"3838fb53-d82f-41b3-be62-1b71ad951233","role":"user","parts":[{"text":"slow"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"2abc55699dd2-7e31fa00-2987-4771-887b-67dccc5b2e9b"}],	"artifacts":[{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 5\"}"}},{"artifactId":"callcard:step:call:JedniIWJiaEdrGxVnRfRzEkC","parts":[],"metadata":{"json":"{\"id\":\"dd819adf-dfe4-4642-8b5f-b7b449905851\",\"at\":1,\"messageId\":\"cf94e62a-173e-4414-b18f-8af0eb370ade\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}},\"taskId\":\"slow\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"slow\",\"taskIds\":[\"slow\"]}}}}"}}]}');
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
INSERT INTO "callcard_tasks" VALUES(1,'2abc55699dd2-7e31ba00-de79-4662-825d-dfb1031044d3','@ann','talk','input-required','2025-01-02T17:41:41.442Z',3,3,NULL,NULL,'n5/4gTGcxgGDHP6s9lrqqAxn4tuUi+4KYxuDyhZ29/A=',1735840301434.0);
INSERT INTO "callcard_tasks" VALUES(2,'2abc55699dd2-7e31c800-451a-4261-a894-b1b0279a9117','@ann','talk','input-required','2025-01-02T17:41:41.466Z',5,5,NULL,NULL,'OuYasOeGHtq9mCVpdoLfi6ZPGGfSSQ09y1FzI5FrZVc=',1735840301448.0);
INSERT INTO "callcard_tasks" VALUES(3,'2abc55699dd2-7e31dd00-5e7e-42c5-8197-0d1a1888ca05','@ann','talk','working','2025-01-02T17:41:41.469Z',5,5,1735839716479.0,NULL,'63Y88CB/jNVtfgPiUV3Ubbmi8hYvwPfzezI4hnIud4k=',1735840301469.0);
INSERT INTO "callcard_tasks" VALUES(4,'2abc55699dd2-7e31fa00-2987-4771-887b-67dccc5b2e9b','@ann','talk','working','2025-01-02T17:41:41.498Z',4,4,1735839716510.0,NULL,'Abx4JZ4y7B75apxDPRHhQ4fPJ2QZZjwQDo8956GbFkk=',1735840301498.0);
CREATE INDEX callcard_tasks_by_owner ON callcard_tasks (owner, stamp, id);
CREATE INDEX callcard_tasks_by_state ON callcard_tasks (owner, state, stamp, id);
CREATE INDEX callcard_tasks_by_context ON callcard_tasks (owner, context, stamp, id);
CREATE INDEX callcard_tasks_due ON callcard_tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX callcard_tasks_finished ON callcard_tasks (finished_at) WHERE finished_at IS NOT NULL;
CREATE UNIQUE INDEX callcard_tasks_claim ON callcard_tasks (claim) WHERE claim IS NOT NULL;
CREATE INDEX callcard_contexts_written ON callcard_contexts (written_at);
COMMIT;
