-- Run by psql, once, when the volume of Temporal's PostgreSQL is new.
\getenv temporal_password TEMPORAL_DB_PASSWORD

CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;
