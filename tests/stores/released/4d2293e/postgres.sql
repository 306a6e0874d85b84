-- Written by the agent in ../shop.ts at commit 4d2293e, on PostgreSQL, with its times then set back two years.
-- postgres.json has what it answered for each task.
CREATE TABLE public.callcard_contexts (
    key text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    written_at double precision NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.callcard_log (
    task text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    entry text NOT NULL
);
CREATE TABLE public.callcard_schema (
    version integer NOT NULL
);
CREATE TABLE public.callcard_tasks (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    stamp text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    base integer NOT NULL,
    due_at double precision,
    finished_at double precision,
    claim text COLLATE pg_catalog."C",
    claim_until double precision,
    notes text NOT NULL,
    snapshot text NOT NULL
);
INSERT INTO public.callcard_contexts VALUES ('agent', 1, 1735839696076, '{"name":"Shop","skills":["order","confirm","relay"]}');
INSERT INTO public.callcard_contexts VALUES ('["@ann","talk"]', 1, 1735839696147, '{"history":[],"tools":{"a2a_obfinq":{"contextId":"asking","taskIds":["asking"]}}}');
INSERT INTO public.callcard_log VALUES ('7e1d1700-894c-4b3a-93f6-12fa350d88de', 2, '[{"type":"artifact","taskId":"7e1d1700-894c-4b3a-93f6-12fa350d88de","contextId":"talk","artifact":{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 3\"}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d1700-894c-4b3a-93f6-12fa350d88de', 3, '[{"type":"artifact","taskId":"7e1d1700-894c-4b3a-93f6-12fa350d88de","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"26a80daa-a9aa-4437-830a-78981888db6f\",\"at\":1,\"messageId\":\"24c0d2e8-6695-4ac8-b213-3dc2a4321f59\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d1700-894c-4b3a-93f6-12fa350d88de', 4, '[{"type":"artifact","taskId":"7e1d1700-894c-4b3a-93f6-12fa350d88de","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"26a80daa-a9aa-4437-830a-78981888db6f\",\"at\":1,\"messageId\":\"24c0d2e8-6695-4ac8-b213-3dc2a4321f59\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}},\"taskId\":\"quick\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"quick\",\"taskIds\":[\"quick\"]}}}}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d1700-894c-4b3a-93f6-12fa350d88de', 5, '[{"type":"artifact","taskId":"7e1d1700-894c-4b3a-93f6-12fa350d88de","contextId":"talk","artifact":{"artifactId":"callcard:step:call:OtGh3276PrtxOkQ0G+QaOUvr","parts":[],"metadata":{"json":"{\"id\":\"26a80daa-a9aa-4437-830a-78981888db6f\",\"at\":1,\"messageId\":\"24c0d2e8-6695-4ac8-b213-3dc2a4321f59\",\"conversation\":{},\"taskId\":\"quick\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"quick\",\"taskIds\":[\"quick\"]}}},\"result\":{\"outline\":{\"output\":\"paid quick\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"quick\",\"taskId\":\"quick\",\"state\":\"completed\",\"polls\":0,\"ms\":4,\"parts\":[{\"text\":\"paid quick\"}]}},\"values\":[]}}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d3400-7f48-46b1-9b83-cb275d527f5c', 2, '[{"type":"artifact","taskId":"7e1d3400-7f48-46b1-9b83-cb275d527f5c","contextId":"talk","artifact":{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 5\"}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d3400-7f48-46b1-9b83-cb275d527f5c', 3, '[{"type":"artifact","taskId":"7e1d3400-7f48-46b1-9b83-cb275d527f5c","contextId":"talk","artifact":{"artifactId":"callcard:step:call:JedniIWJiaEdrGxVnRfRzEkC","parts":[],"metadata":{"json":"{\"id\":\"3a83c2a8-bf20-472b-a37d-ca3ffec7a388\",\"at\":1,\"messageId\":\"ddecc7d9-7186-4b46-98fb-302e64e881d8\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}}"}}}]');
INSERT INTO public.callcard_log VALUES ('7e1d3400-7f48-46b1-9b83-cb275d527f5c', 4, '[{"type":"artifact","taskId":"7e1d3400-7f48-46b1-9b83-cb275d527f5c","contextId":"talk","artifact":{"artifactId":"callcard:step:call:JedniIWJiaEdrGxVnRfRzEkC","parts":[],"metadata":{"json":"{\"id\":\"3a83c2a8-bf20-472b-a37d-ca3ffec7a388\",\"at\":1,\"messageId\":\"ddecc7d9-7186-4b46-98fb-302e64e881d8\",\"conversation\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}},\"taskId\":\"slow\",\"change\":{\"before\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[]}},\"after\":{\"a2a_obfinq\":{\"contextId\":\"slow\",\"taskIds\":[\"slow\"]}}}}"}}}]');
INSERT INTO public.callcard_schema VALUES (1);
INSERT INTO public.callcard_tasks VALUES ('7e1c8200-183e-4a28-a4eb-67648042672e', '@ann', 'talk', 'input-required', '2025-01-02T17:41:36.109Z', 3, 3, NULL, NULL, 'Q4hq4kQThrEHBTyzywr9n7vO8wYgwwcBT9Ep0mfUE70=', 1735840296002, '{"owner":"@ann","notes":{"skill":"confirm"}}', '{"id":"7e1c8200-183e-4a28-a4eb-67648042672e","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:36.109Z","message":{"messageId":"8c6e6d7d-05f1-407a-866c-c4625abb5cd3","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"7e1c8200-183e-4a28-a4eb-67648042672e"}},
"history":[{"messageId":"38041e01-c332-476d-90bf-ad1a8c9a42d4","role":"user","parts":[{"text":"Buy"}],"contextId":"talk","metadata":{"skillId":"confirm"},"taskId":"7e1c8200-183e-4a28-a4eb-67648042672e"},{"messageId":"8c6e6d7d-05f1-407a-866c-c4625abb5cd3","role":"agent","parts":[{"text":"Sure?"}],"contextId":"talk","taskId":"7e1c8200-183e-4a28-a4eb-67648042672e"}],	"artifacts":[{"artifactId":"callcard:step:step:charge","parts":[],"metadata":{"json":"{\"value\":\"receipt 1\"}"}}]}');
INSERT INTO public.callcard_tasks VALUES ('7e1cf900-d1a7-4cdf-bd91-df09a12b2f36', '@ann', 'talk', 'input-required', '2025-01-02T17:41:36.149Z', 5, 5, NULL, NULL, 'zfb2yOpXXCUnx9vfrdSf1VZnRBZcW7lCA45GCYTZWHQ=', 1735840296123, '{"owner":"@ann","notes":{"skill":"relay","remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"asking","agent":"Bank","state":"input-required"}]}}}', '{"id":"7e1cf900-d1a7-4cdf-bd91-df09a12b2f36","contextId":"talk","status":{"state":"input-required","timestamp":"2025-01-02T17:41:36.149Z","message":{"messageId":"91abac34-b827-43ad-b12b-5936b7a72a05","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"7e1cf900-d1a7-4cdf-bd91-df09a12b2f36"}},
"history":[{"messageId":"feb1b260-69e3-4d02-b8ea-21bc186df803","role":"user","parts":[{"text":"Pay"}],"contextId":"talk","metadata":{"skillId":"relay"},"taskId":"7e1cf900-d1a7-4cdf-bd91-df09a12b2f36"},{"messageId":"91abac34-b827-43ad-b12b-5936b7a72a05","role":"agent","parts":[{"text":"The bank asks: which account?"}],"contextId":"talk","taskId":"7e1cf900-d1a7-4cdf-bd91-df09a12b2f36"}],	"artifacts":[{"artifactId":"callcard:step:call:IgTJXI5WfpENszcQXkpbvB2u","parts":[],"metadata":{"json":"{\"id\":\"0281c1d9-551f-4961-896e-a94578f4b8d3\",\"at\":1,\"ref\":\"relay-7f4d7de1-6a04-42cc-9d7d-fcdae449d51a\",\"messageId\":\"5605fc03-beee-472d-bd99-a2d64708e5d3\",\"conversation\":{},\"taskId\":\"asking\",\"change\":{\"before\":{},\"after\":{\"a2a_obfinq\":{\"contextId\":\"asking\",\"taskIds\":[\"asking\"]}}},\"result\":{\"outline\":{\"output\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\",\"isError\":false,\"metadata\":{\"agent\":\"Bank\",\"contextId\":\"asking\",\"taskId\":\"asking\",\"state\":\"input-required\",\"polls\":1,\"ms\":5,\"parts\":[],\"pieces\":[],\"question\":\"\",\"next\":{\"replyTo\":\"asking\"},\"advice\":\"(A2A task asking needs input. To answer, call this tool again with replyTo: asking and your answer as task)\"}},\"values\":[]}}"}}]}');
INSERT INTO public.callcard_tasks VALUES ('7e1d1700-894c-4b3a-93f6-12fa350d88de', '@ann', 'talk', 'working', '2025-01-02T17:41:36.153Z', 5, 1, 1735839711176, NULL, 'BOsKFEFA5W4dMcBRlvwrz8n4ALhb7mI0HdA/PjEAncY=', 1735840296152, '{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839696153,"until":1735839711176,"writes":4,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"quick","agent":"Bank","state":"completed"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:36.153Z"}}', '{"id":"7e1d1700-894c-4b3a-93f6-12fa350d88de","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:36.153Z"},
"history":[{"messageId":"5b8ed374-5e3b-48df-aaa9-8f9ca7259db7","role":"user","parts":[{"text":"quick"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"7e1d1700-894c-4b3a-93f6-12fa350d88de"}]}');
INSERT INTO public.callcard_tasks VALUES ('7e1d3400-7f48-46b1-9b83-cb275d527f5c', '@ann', 'talk', 'working', '2025-01-02T17:41:36.181Z', 4, 1, 1735839711194, NULL, 'GiAgDoeUAxyCZzR/w3DA2gBkAO2rXprsYHcogMrnNCk=', 1735840296181, '{"owner":"@ann","notes":{"skill":"order","lease":{"since":1,"acceptedAt":1735839696181,"until":1735839711194,"writes":3,"attempt":1,"kept":0,"caller":{"id":"ann"}},"remote":{"caller":{"id":"ann"},"tasks":[{"tool":"Bank_pay","taskId":"slow","state":"working"}]}},"status":{"state":"working","timestamp":"2025-01-02T17:41:36.181Z"}}', '{"id":"7e1d3400-7f48-46b1-9b83-cb275d527f5c","contextId":"talk","status":{"state":"working","timestamp":"2025-01-02T17:41:36.181Z"},
"history":[{"messageId":"a5e68df5-161f-42bc-9ddd-6682e57acf94","role":"user","parts":[{"text":"slow"}],"contextId":"talk","metadata":{"skillId":"order"},"taskId":"7e1d3400-7f48-46b1-9b83-cb275d527f5c"}]}');
ALTER TABLE ONLY public.callcard_contexts
    ADD CONSTRAINT callcard_contexts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.callcard_log
    ADD CONSTRAINT callcard_log_pkey PRIMARY KEY (task, version);
ALTER TABLE ONLY public.callcard_tasks
    ADD CONSTRAINT callcard_tasks_pkey PRIMARY KEY (id);
CREATE INDEX callcard_contexts_written ON public.callcard_contexts USING btree (written_at);
CREATE INDEX callcard_tasks_by_context ON public.callcard_tasks USING btree (owner, context, stamp, id);
CREATE INDEX callcard_tasks_by_owner ON public.callcard_tasks USING btree (owner, stamp, id);
CREATE INDEX callcard_tasks_by_state ON public.callcard_tasks USING btree (owner, state, stamp, id);
CREATE UNIQUE INDEX callcard_tasks_claim ON public.callcard_tasks USING btree (claim) WHERE (claim IS NOT NULL);
CREATE INDEX callcard_tasks_due ON public.callcard_tasks USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX callcard_tasks_finished ON public.callcard_tasks USING btree (finished_at) WHERE (finished_at IS NOT NULL);
