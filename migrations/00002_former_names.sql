-- +goose Up
-- A Terraform stack keeps every address that it has had, as a JSON list. Names hold nothing that JSON escapes.
ALTER TABLE stacks ADD COLUMN former_names TEXT NOT NULL DEFAULT 'null';
UPDATE stacks SET former_names = '["' || former_name || '"]' WHERE former_name <> '';
DROP INDEX stacks_by_former_name;
ALTER TABLE stacks DROP COLUMN former_name;
CREATE INDEX renamed_stacks ON stacks (id) WHERE former_names <> 'null';

-- A transfer notes the former addresses of the stacks that it leaves behind.
ALTER TABLE filling ADD COLUMN former_names TEXT NOT NULL DEFAULT 'null';
