CREATE TABLE packages (
    -- Never used twice, since readers remember nodes by it.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Opaque, since other stores make their own.
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    -- 'installed' here, 'external', or 'absent': a stub, perhaps of an upstream's package, that keeps graphs whole.
    state TEXT NOT NULL,
    -- The prefix, relative to the root. In a copy of Spack's index it is absolute.
    place TEXT UNIQUE,
    explicit INTEGER NOT NULL DEFAULT 0,
    installed_at INTEGER,
    -- The node, as spec/packed.rs writes it.
    record BLOB NOT NULL,
    CHECK ((state = 'installed') = (place IS NOT NULL))
) STRICT;
CREATE INDEX packages_by_name ON packages (name, state);
CREATE INDEX stubs ON packages (id) WHERE place IS NULL;

CREATE TABLE links (
    parent INTEGER NOT NULL REFERENCES packages ON DELETE CASCADE,
    child INTEGER NOT NULL REFERENCES packages,
    -- build 1, link 2, run 4, test 8
    types INTEGER NOT NULL,
    PRIMARY KEY (parent, child, types)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_child ON links (child);

CREATE TABLE provides (
    package INTEGER NOT NULL REFERENCES packages ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (package, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX provides_by_name ON provides (name);
