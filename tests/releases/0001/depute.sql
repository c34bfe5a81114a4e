BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE conversations (
	id TEXT NOT NULL, 
	ctx TEXT NOT NULL, 
	turns INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('70b6c59f6e3d4ec4c80d2d381ecccf06','{"customer":"c1"}',2);
CREATE TABLE journal (
	root TEXT NOT NULL, 
	chunk INTEGER NOT NULL, 
	entries TEXT NOT NULL, 
	PRIMARY KEY (root, chunk)
);
INSERT INTO "journal" VALUES('1a2d6379d6608ee86635e',0,'[{"type":"run.started","run":"1a2d6379d6608ee86635e","workflow":"support","version":1,"hash":"6cb181f3b65000655bf27a7b062b49b7","parent":null,"step":null,"conversation":"chat","message":"Hello","input":{},"start":{"bundle":"57cc652b3d7013f7b53cdaded69cfce5","reference":"support","ctx":{"customer":"c1"},"key_id":"admin","thread":"70b6c59f6e3d4ec4c80d2d381ecccf06","depth":1000},"seq":1,"at":1798890298.726997}]');
INSERT INTO "journal" VALUES('1a2d6379d6608ee86635e',1,'[{"type":"mark","run":"1a2d6379d6608ee86635e","key":"turn","value":{"up_to":0,"pending":[]},"seq":2,"at":1798890298.7328997},{"type":"step.started","run":"1a2d6379d6608ee86635e","step":"1:start","node":"start","kind":"trigger","seq":3,"at":1798890298.7329423},{"type":"step.finished","run":"1a2d6379d6608ee86635e","step":"1:start","ok":true,"latency_ms":0.0,"node":"start","kind":"trigger","seq":4,"at":1798890298.7329595},{"type":"step.started","run":"1a2d6379d6608ee86635e","step":"2:agent","node":"agent","kind":"agent","seq":5,"at":1798890298.7329752},{"type":"step.started","run":"1a2d6379d6608ee86635e","step":"2:agent/0","node":"agent","kind":"model","name":"default","seq":6,"at":1798890298.7332168},{"type":"step.finished","run":"1a2d6379d6608ee86635e","step":"2:agent/0","ok":true,"output":"Namaste ₹","finish":"stop","model":"default","usage":{"model_calls":1,"input_tokens":0,"output_tokens":0,"cost":null},"spoken":true,"latency_ms":0.2,"node":"agent","kind":"model","name":"default","seq":7,"at":1798890298.733393},{"type":"step.finished","run":"1a2d6379d6608ee86635e","step":"2:agent","ok":true,"output":"Namaste ₹","latency_ms":0.4,"node":"agent","kind":"agent","seq":8,"at":1798890298.733412},{"type":"run.finished","run":"1a2d6379d6608ee86635e","status":"completed","exit_reason":"replied","reply":"Namaste ₹","variables":{},"error":null,"usage":{"model_calls":1,"input_tokens":0,"output_tokens":0,"cost":null},"seq":9,"at":1798890298.7334242}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',0,'[{"type":"run.started","run":"1a2d6379d6e507c17f8ee","workflow":"support","version":1,"hash":"6cb181f3b65000655bf27a7b062b49b7","parent":null,"step":null,"conversation":"chat","message":"Refund A1","input":{},"start":{"bundle":"57cc652b3d7013f7b53cdaded69cfce5","reference":"support","ctx":{"customer":"c1"},"key_id":"admin","thread":"70b6c59f6e3d4ec4c80d2d381ecccf06","depth":1000},"seq":1,"at":1798890298.7345233}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',1,'[{"type":"mark","run":"1a2d6379d6e507c17f8ee","key":"turn","value":{"up_to":2,"pending":[]},"seq":2,"at":1798890298.7365992},{"type":"step.started","run":"1a2d6379d6e507c17f8ee","step":"1:start","node":"start","kind":"trigger","seq":3,"at":1798890298.73662},{"type":"step.finished","run":"1a2d6379d6e507c17f8ee","step":"1:start","ok":true,"latency_ms":0.0,"node":"start","kind":"trigger","seq":4,"at":1798890298.7366266},{"type":"step.started","run":"1a2d6379d6e507c17f8ee","step":"2:agent","node":"agent","kind":"agent","seq":5,"at":1798890298.7366343},{"type":"step.started","run":"1a2d6379d6e507c17f8ee","step":"2:agent/0","node":"agent","kind":"model","name":"default","seq":6,"at":1798890298.7366586},{"type":"step.finished","run":"1a2d6379d6e507c17f8ee","step":"2:agent/0","ok":true,"output":"","finish":"stop","model":"default","usage":{"model_calls":1,"input_tokens":0,"output_tokens":0,"cost":null},"calls":[{"id":"call_2_0","name":"request_refund","arguments":"{\"order\":\"A1\"}"}],"latency_ms":0.0,"node":"agent","kind":"model","name":"default","seq":7,"at":1798890298.7367036},{"type":"step.started","run":"1a2d6379d6e507c17f8ee","step":"2:agent/0.0","node":"refund","kind":"tool","name":"request_refund","input":{"order":"A1"},"seq":8,"at":1798890298.7367606},{"type":"run.started","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","workflow":"refund","version":1,"hash":"ec1329d8cd5f9e5b3f3bc0b659fc5929","parent":"1a2d6379d6e507c17f8ee","step":"2:agent/0.0","conversation":"chat","message":"","input":{"order":"A1"},"seq":9,"at":1798890298.7368047}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',2,'[{"type":"step.started","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"1:start","node":"start","kind":"trigger","seq":10,"at":1798890298.7374296},{"type":"step.finished","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"1:start","ok":true,"latency_ms":0.0,"node":"start","kind":"trigger","seq":11,"at":1798890298.737442},{"type":"step.started","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"2:deposit","node":"deposit","kind":"tool","name":"deposit","input":{"order":"deposit"},"hidden":["order"],"effect":true,"seq":12,"at":1798890298.7375462},{"type":"mark","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","key":"2:deposit/try1","value":true,"seq":13,"at":1798890298.7375662}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',3,'[{"type":"step.finished","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"2:deposit","ok":true,"output":"paid deposit","latency_ms":0.9,"node":"deposit","kind":"tool","name":"deposit","seq":14,"at":1798890298.7384808}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',4,'[{"type":"step.started","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"3:rest","node":"rest","kind":"tool","name":"rest","input":{"order":"A1"},"hidden":["order"],"effect":true,"seq":15,"at":1798890298.739155},{"type":"step.started","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","step":"3:rest/approval","node":"rest","kind":"task","name":"approval","task":"69f4765b1ac02ddc1a79","input":{"tool":"rest","payload":{"order":"A1"}},"seq":16,"at":1798890298.7391818}]');
INSERT INTO "journal" VALUES('1a2d6379d6e507c17f8ee',5,'[{"type":"run.waiting","run":"1a2d6379d6e507c17f8ee-ad8ed28e80a6","reply":"I have passed this on to a colleague, and will get back to you.","question":false,"tasks":["69f4765b1ac02ddc1a79"],"seq":17,"at":1798890298.7399843},{"type":"run.waiting","run":"1a2d6379d6e507c17f8ee","reply":"I have passed this on to a colleague, and will get back to you.","question":false,"tasks":["69f4765b1ac02ddc1a79"],"seq":18,"at":1798890298.7399998}]');
CREATE TABLE keys (
	id TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	revoked_at DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE (hash)
);
CREATE TABLE messages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	thread TEXT NOT NULL, 
	role TEXT NOT NULL, 
	content TEXT NOT NULL, 
	run TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	late BOOLEAN NOT NULL
);
INSERT INTO "messages" VALUES(1,'70b6c59f6e3d4ec4c80d2d381ecccf06','user','"Hello"','1a2d6379d6608ee86635e',1.79889029873367261884e+09,0);
INSERT INTO "messages" VALUES(2,'70b6c59f6e3d4ec4c80d2d381ecccf06','assistant','"Namaste ₹"','1a2d6379d6608ee86635e',1.79889029873398494712e+09,0);
INSERT INTO "messages" VALUES(3,'70b6c59f6e3d4ec4c80d2d381ecccf06','user','"Refund A1"','1a2d6379d6e507c17f8ee',1.79889029873700499531e+09,0);
INSERT INTO "messages" VALUES(4,'70b6c59f6e3d4ec4c80d2d381ecccf06','assistant','"I have passed this on to a colleague, and will get back to you."','1a2d6379d6e507c17f8ee',1.7988902987405352592e+09,0);
CREATE TABLE outbox (
	id TEXT NOT NULL, 
	run TEXT NOT NULL, 
	body TEXT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	tries INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE requests (
	id TEXT NOT NULL, 
	body TEXT NOT NULL, 
	run TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	parent TEXT, 
	workflow TEXT NOT NULL, 
	status TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	summary TEXT NOT NULL, 
	key_id TEXT NOT NULL, 
	conversation TEXT, 
	thread TEXT, 
	turn INTEGER, 
	owner TEXT, 
	wakes INTEGER DEFAULT '0' NOT NULL, 
	cancelled BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('1a2d6379d6608ee86635e',NULL,'support','completed',1.79889029872699689866e+09,'{"version":1,"ended_at":1798890298.7334242,"exit_reason":"replied","reply":"Namaste ₹","variables":{},"error":null,"usage":{"model_calls":1,"input_tokens":0,"output_tokens":0,"cost":null},"message":"Hello"}','admin','chat','70b6c59f6e3d4ec4c80d2d381ecccf06',1,NULL,0,NULL);
INSERT INTO "runs" VALUES('1a2d6379d6e507c17f8ee',NULL,'support','waiting',1.79889029873452329635e+09,'{"version":1,"ended_at":null,"exit_reason":null,"reply":"I have passed this on to a colleague, and will get back to you.","variables":{},"error":null,"usage":{"model_calls":1,"input_tokens":0,"output_tokens":0,"cost":null},"message":"Refund A1"}','admin','chat','70b6c59f6e3d4ec4c80d2d381ecccf06',2,NULL,0,NULL);
INSERT INTO "runs" VALUES('1a2d6379d6e507c17f8ee-ad8ed28e80a6','1a2d6379d6e507c17f8ee','refund','waiting',1.79889029873680472378e+09,'{"version":1,"ended_at":null,"exit_reason":null,"reply":"I have passed this on to a colleague, and will get back to you.","variables":{},"error":null,"usage":{"model_calls":0,"input_tokens":0,"output_tokens":0,"cost":null},"message":""}','admin','chat',NULL,NULL,NULL,0,NULL);
CREATE TABLE sources (
	hash TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "sources" VALUES('ec1329d8cd5f9e5b3f3bc0b659fc5929','format: 1
inputs:
  order: {type: string}
nodes:
  start: {type: trigger, next: deposit}
  deposit: {type: python, function: pay, inputs: {order: {static: deposit}}, next: rest}
  rest:
    type: python
    function: pay
    approval: true
    inputs:
      order: {variable: "{{ input.order }}"}
    next: done
  done: {type: end, reply: "{{ steps.rest }} to {{ ctx.customer }}"}
');
INSERT INTO "sources" VALUES('6cb181f3b65000655bf27a7b062b49b7','format: 1
nodes:
  start: {type: trigger, next: agent}
  agent: {type: agent, instructions: Help., tools: [refund]}
  refund:
    type: action
    workflow: refund
    name: request_refund
    description: Refunds an order.
    mode: wait
    inputs:
      order: {ai: The order.}
');
INSERT INTO "sources" VALUES('57cc652b3d7013f7b53cdaded69cfce5','{"refund":{"id":"refund","hash":"ec1329d8cd5f9e5b3f3bc0b659fc5929","version":1,"errors":[]},"support":{"id":"support","hash":"6cb181f3b65000655bf27a7b062b49b7","version":1,"errors":[]}}');
CREATE TABLE tasks (
	id TEXT NOT NULL, 
	run TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	thread TEXT, 
	kind TEXT NOT NULL, 
	team TEXT, 
	status TEXT NOT NULL, 
	details TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	due_at DOUBLE, 
	answer TEXT, 
	answered_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES('69f4765b1ac02ddc1a79','1a2d6379d6e507c17f8ee-ad8ed28e80a6','refund','70b6c59f6e3d4ec4c80d2d381ecccf06','approval',NULL,'open','{"title":"Approve rest","data":{"tool":"rest","payload":{"order":"A1"}}}',1.79889029873918461803e+09,NULL,NULL,NULL);
CREATE TABLE versions (
	workflow TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	hash TEXT NOT NULL, 
	published_at DOUBLE NOT NULL, 
	retired BOOLEAN NOT NULL, 
	PRIMARY KEY (workflow, number)
);
INSERT INTO "versions" VALUES('refund',1,'ec1329d8cd5f9e5b3f3bc0b659fc5929',1.79889029872276759143e+09,0);
INSERT INTO "versions" VALUES('support',1,'6cb181f3b65000655bf27a7b062b49b7',1.79889029872335934638e+09,0);
CREATE INDEX messages_by_thread ON messages (thread, id);
CREATE INDEX outbox_due ON outbox (due_at);
CREATE INDEX outbox_by_run ON outbox (run);
CREATE INDEX requests_by_run ON requests (run);
CREATE INDEX runs_by_conversation ON runs (conversation, started_at) WHERE conversation IS NOT NULL;
CREATE INDEX runs_by_status ON runs (status, started_at) WHERE status <> 'completed';
CREATE INDEX runs_by_thread ON runs (thread, turn) WHERE thread IS NOT NULL;
CREATE INDEX runs_by_time ON runs (started_at);
CREATE INDEX runs_by_workflow ON runs (workflow, started_at);
CREATE INDEX runs_owned ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_to_wake ON runs (wakes) WHERE wakes > 0;
CREATE INDEX tasks_by_run ON tasks (run);
CREATE INDEX tasks_by_status ON tasks (status, created_at, id, kind, team);
CREATE INDEX tasks_by_thread ON tasks (thread) WHERE thread IS NOT NULL;
CREATE INDEX tasks_due ON tasks (due_at) WHERE due_at IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('messages',4);
COMMIT;
