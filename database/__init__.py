"""PostgreSQL utilities that depend on no app: prepared queries, COPY, locks and error checks."""
