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
INSERT INTO public.worker_node_lease VALUES (-1, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:15.54808+00', 1798604377000, 'ELWNLBZY6AE2NQIFBYHPJ2LSHR', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (4, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:17.031971+00', 1798604326000, '3HLHQDX54US7MMBYBFHIJCL6XN', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (0, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:17.08367+00', 1798604378000, 'QT3JO4ZAHSVSZKWVQM3COGZP47', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (5, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'CNVXDZEEJ2L3EHZKSZOPYKWRY6', '2026-12-30 04:18:17.168143+00', 1798604380000, 'KFOKETYVTGJV3SZV6QRI2IVEUN', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (6, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:17.541836+00', 1798729378000, 'WGLZ4RDRMRKHMETQAYDV4O2C43', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (7, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:17.617769+00', 4102444802000, 'R5ZGL4KPKKL5MVQB4WOFLTMMSX', 'app-1', '8080');
ALTER TABLE ONLY public.worker_node_lease
    ADD CONSTRAINT worker_node_lease_pkey PRIMARY KEY (worker_id);
