-- Removes a part that did not reach the disk whole.
ALTER TABLE {table:Identifier} DROP PART {part:String}
