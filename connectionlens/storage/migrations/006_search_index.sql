-- The length of the prefix that exports omit from a path: that of the directory that was loaded.
-- If it is null, they keep only the file name.
ALTER TABLE source_path ADD root_length integer;
