"""Disposable trees and contained processes."""
