//! Search and execute an organization's capabilities: the library, its sources and the rail.
