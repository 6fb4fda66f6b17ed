//! Advice about workflows that are valid but could be plainer or safer.
