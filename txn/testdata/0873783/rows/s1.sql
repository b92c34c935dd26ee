CREATE TABLE public."Mixed.Case" (
    id integer NOT NULL,
    name text COLLATE pg_catalog."C",
    "name$w" bytea
);
CREATE TABLE public.amounts (
    id integer NOT NULL,
    name text COLLATE pg_catalog."C",
    "name$w" bytea
);
CREATE TABLE public.bands (
    id integer NOT NULL,
    name text COLLATE pg_catalog."C",
    "name$w" bytea
);
CREATE TABLE public.copies (
    id integer NOT NULL,
    name text COLLATE pg_catalog."C",
    "name$w" bytea
);
CREATE TABLE public."kintsugi$meta" (
    kind character varying(16) NOT NULL,
    name character varying(255) NOT NULL,
    version bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public."kintsugi$redo" (
    id character varying(32) NOT NULL,
    part bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.words (
    word text NOT NULL COLLATE pg_catalog."C",
    "word$w" bytea NOT NULL
);
INSERT INTO public."Mixed.Case" VALUES (3, 'odd', '\x7e6868');
INSERT INTO public.amounts VALUES (3, 'new', '\x7c6a8e');
INSERT INTO public.amounts VALUES (5, 'new', '\x7c6a8e');
INSERT INTO public.amounts VALUES (6, 'new', '\x7c6a8e');
INSERT INTO public.bands VALUES (5, 'low', '\x787e8e');
INSERT INTO public.copies VALUES (1, 'everywhere', '\x6a8c6a84928e706a846a');
INSERT INTO public."kintsugi$meta" VALUES ('catalog', '', 8, '{"format":1,"value":{"version":8,"cluster":"to6wzhwvunipnmgu","shards":["s1","s2","s3"],"place":0,"buckets":{"version":1,"shards":[0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0]},"tables":{"Mixed.Case":{"id":"wwxbsyxpvawsi5d3","table":{"name":"Mixed.Case","columns":[{"name":"id","type":{"base":"int","not_null":true}},{"name":"name","type":{"base":"varchar","length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"hash","key":"id"}},"amounts":{"id":"xhbxr6mzkqnuhkgq","table":{"name":"amounts","columns":[{"name":"id","type":{"base":"int","not_null":true}},{"name":"name","type":{"base":"varchar","length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"hash","key":"id"}},"bands":{"id":"6c4ff3nunqcimll5","table":{"name":"bands","columns":[{"name":"id","type":{"base":"int","not_null":true}},{"name":"name","type":{"base":"varchar","length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"range","key":"id","bounds":["10","20"]},"first_id":1,"origin":"lc42nt2yxclacjjy"},"copies":{"id":"augzkndwbht5j4ei","table":{"name":"copies","columns":[{"name":"id","type":{"base":"int","not_null":true}},{"name":"name","type":{"base":"varchar","length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"replicated"}},"far":{"id":"uytqogwkxi6dbzal","table":{"name":"far","columns":[{"name":"id","type":{"base":"int","not_null":true},"auto_increment":true},{"name":"name","type":{"base":"varchar","length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"shard","shard":"s3"}},"words":{"id":"tfk7xlkqr7xf3ju5","table":{"name":"words","columns":[{"name":"word","type":{"base":"varchar","not_null":true,"length":20,"collation":"utf8mb4_0900_ai_ci"}}],"indexes":[{"name":"PRIMARY","columns":[0],"primary":true,"unique":true}],"collation":"utf8mb4_0900_ai_ci"},"placement":{"spread":"hash","key":"word"}}},"views":{"total":{"name":"total","columns":[{"name":"n","type":{"base":"bigint","not_null":true},"default":"''0''"}],"select":"SELECT COUNT(*) AS n FROM amounts","selected":["n"]}}}}');
INSERT INTO public."kintsugi$meta" VALUES ('statistics', 'xhbxr6mzkqnuhkgq', 1798719495943099, '{"format":1,"value":{"rows":9,"columns":[{"distinct":9,"width":8,"sample":["AQAGAA","AQAIAA","AQACAA","AQAMAA","AQAKAA","AQAOAA","AQASAA","AQAEAA","AQAQAA"]},{"distinct":1,"width":7,"sample":["BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA","BQAAAG9sZA"]}]}}');
INSERT INTO public."kintsugi$meta" VALUES ('write', 'shz5bk4b5m6rklkj', 1, '{"format":1,"value":{"id":"shz5bk4b5m6rklkj","state":"decided","names":["s1","s2","s3"],"place":0,"shards":[0,1,2],"tables":["amounts"]}}');
INSERT INTO public.words VALUES ('Straße', '\x8688846286866a');
INSERT INTO public.words VALUES ('pear', '\x806a6284');
INSERT INTO public.words VALUES ('quince', '\x828a727c666a');
ALTER TABLE ONLY public."Mixed.Case"
    ADD CONSTRAINT "Mixed.Case_primary$9f356f96d849a34e" PRIMARY KEY (id);
ALTER TABLE ONLY public.amounts
    ADD CONSTRAINT "amounts_primary$7564dba15d0bb842" PRIMARY KEY (id);
ALTER TABLE ONLY public.bands
    ADD CONSTRAINT "bands_primary$351969032c84c9f3" PRIMARY KEY (id);
ALTER TABLE ONLY public.copies
    ADD CONSTRAINT "copies_primary$fd6ca6482f07019f" PRIMARY KEY (id);
ALTER TABLE ONLY public."kintsugi$meta"
    ADD CONSTRAINT "kintsugi$meta_pkey" PRIMARY KEY (kind, name);
ALTER TABLE ONLY public."kintsugi$redo"
    ADD CONSTRAINT "kintsugi$redo_pkey" PRIMARY KEY (id, part);
ALTER TABLE ONLY public.words
    ADD CONSTRAINT "words_primary$a97eb2e7e675c801" PRIMARY KEY ("word$w");
