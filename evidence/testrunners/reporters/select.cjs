// Chooses tests where `node --test` can be given no option: it hands these on to each test file.
if (process.execArgv.includes("--test")) process.execArgv.push(process.env.EVIDENCE_TEST_OPTION);
