-- Rows as version 1 writes them. Every later release must carry on from these.
INSERT INTO pkid_lease_namespaces (name, layout, last_integer) VALUES
    ('int64', 'int64', 20000),
    ('snowflake', 'snowflake time:41 worker:10 sequence:12 tick:1ms epoch:2010-11-04T01:42:54.657Z', 0),
    ('wide-snowflake', 'wide-snowflake time:48 fixed:4 worker:12 fixed:2 worker:28 sequence:10 random:24 tick:1ms epoch:1970-01-01T00:00:00Z', 0);

INSERT INTO pkid_lease_workers VALUES
    ('snowflake', 0, 'ZNJ4XCMIGOBT5QVSDLKH2AYRWE', 'api-1:7', '2070-01-01 00:00:45+00', '1970-01-01 00:00:00+00', '2070-01-01 00:00:45+00'),
    ('snowflake', 1, NULL, 'api-2:7', '2020-01-01 00:00:00+00', '1970-01-01 00:00:00+00', '2070-01-01 00:00:00.000001+00');
