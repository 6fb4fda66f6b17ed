//! Holdpoint's journals, claim root, receipts and change sets.
