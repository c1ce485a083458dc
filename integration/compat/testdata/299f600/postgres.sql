CREATE TABLE public.worker_node_lease (
    worker_id bigint NOT NULL,
    format smallint NOT NULL,
    layout text NOT NULL,
    token text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    reserved_until_ms bigint NOT NULL,
    version text NOT NULL,
    host_name text NOT NULL,
    port text NOT NULL
);
INSERT INTO public.worker_node_lease VALUES (-1, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:22.023734+00', 1798604384000, 'WRN7U4ZCKOS6KUIW64F5YV3KUH', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (4, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:23.476461+00', 1798604333000, 'Y3VP4UOYVWGYATVVCLYY7IMYBK', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (0, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:23.519698+00', 1798604385000, 'USKWVHWJNSBS2MCSTUVETHHPST', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (5, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'WNEU6FPNZ3Q674ALURIDITX2UZ', '2026-12-30 04:18:23.575924+00', 1798604387000, '5QLAZZ3H7GTZSA7M3JP77M2W3E', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (6, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:23.93102+00', 1798729385000, 'GRFNUMSOTHNGPNZ3MTIOXA3BUC', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (7, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:23.987943+00', 4102444802000, 'Z52J3HEE4C7ZQHH6VEPRZENQXT', 'app-1', '8080');
ALTER TABLE ONLY public.worker_node_lease
    ADD CONSTRAINT worker_node_lease_pkey PRIMARY KEY (worker_id);
