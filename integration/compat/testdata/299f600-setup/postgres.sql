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
INSERT INTO public.worker_node_lease VALUES (4, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:32.687102+00', 1798604311000, 'XTRXWBCKZ5X2UH3FF4PSSL65KL', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (5, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'FE7FBFNM3K6O7C7XKKTV45OP4C', '2026-12-30 04:18:32.735665+00', 1798604314000, 'N5JHPR772Y6IGPUYTIQK2ZIB5T', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (7, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:32.974401+00', 4102444802000, 'VSWGBGCEJVLFHG2X7IYADCS22R', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (-1, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'setup1from4to9', '2026-12-30 04:19:34.018251+00', 1798604324000, '2P6GMLE7Z73P3WSLG4CFSBQSKE', '', '');
INSERT INTO public.worker_node_lease VALUES (6, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'retired', '2086-12-15 04:18:34.044518+00', 1798729316000, '7JP5ZNE7ATXSQ5WRJZ3UGWHDAB', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (8, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'retired', '2086-12-15 04:18:34.070771+00', 0, '6MRQHSSOD3JJJQQRV33FRPSIHV', '', '');
ALTER TABLE ONLY public.worker_node_lease
    ADD CONSTRAINT worker_node_lease_pkey PRIMARY KEY (worker_id);
