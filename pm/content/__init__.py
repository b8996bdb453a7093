"""Templates, blocks, documents and PDFs."""
