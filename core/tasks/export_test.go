package tasks

var GrantTerms = (*Task).grantTerms
