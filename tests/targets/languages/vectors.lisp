;;; Makes vectors as fast as it can, so that each collection starts in the routine that makes one.
(defvar *kept*)

(defun na (size) (setf *kept* (make-array (the fixnum size) :element-type '(unsigned-byte 8))) nil)
(defun n () (loop (na 4096)))

(write-line "ready")
(finish-output)
(n)
