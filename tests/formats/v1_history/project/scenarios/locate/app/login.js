function failedLogin() { show('message'); }
