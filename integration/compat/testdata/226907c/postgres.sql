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
INSERT INTO public.worker_node_lease VALUES (-1, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:10.891368+00', 0, 'N6ZICAF4X3QC6CEYMHAQX77TBQ', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (0, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:10.904303+00', 1798604289000, 'TTKY7BVBHUCDAUP67B2W6TAMHA', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (5, 1, '36/6/4/1s@2025-01-01T00:00:00Z', 'VFTFRNU2XKI2HEDRIY6IEALB5W', '2026-12-30 04:18:10.949061+00', 1798604292000, 'KLXWV2RTHKZVOPT6VSFIT5RASI', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (6, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:11.175025+00', 1798729290000, 'WGYMFJPSCX7FHLZVFSEOQZ4DVE', 'app-1', '8080');
INSERT INTO public.worker_node_lease VALUES (7, 1, '36/6/4/1s@2025-01-01T00:00:00Z', '', '2026-12-30 04:18:11.209791+00', 4102444802000, 'KH54MHHIX27HG7SEOZPUXEPN4G', 'app-1', '8080');
ALTER TABLE ONLY public.worker_node_lease
    ADD CONSTRAINT worker_node_lease_pkey PRIMARY KEY (worker_id);
