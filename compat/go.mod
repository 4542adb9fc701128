module github.com/pkid-go/pkid/compat

go 1.26.0

require github.com/pkid-go/pkid v0.0.0

replace github.com/pkid-go/pkid => ../
