"""Cases from CSV, XLSX, JSON and JSONL files, and from promptfoo's tests."""
