function emptyCart() { show('message'); }
